//! What the direct controllers' mappers read of a spec, and the enum values that they can send.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{files, read};

const MODULE: &str = "github.com/GoogleCloudPlatform/k8s-config-connector/";

/// A Go type, by the import path of its package and its name.
pub type TypeName = (String, String);

pub struct Adapters {
    structs: HashMap<TypeName, Vec<StructMember>>,
    /// The functions that make a request out of each type.
    mappers: HashMap<TypeName, Vec<Mapper>>,
    /// By enum type.
    values: HashMap<TypeName, Vec<String>>,
}

pub struct StructMember {
    json_name: String,
    pub go_name: String,
    pub go_type: TypeName,
}

struct Mapper {
    body: String,
    /// The enum type that each member is sent as.
    enums: Vec<(String, TypeName)>,
}

impl Adapters {
    /// `modules` is Go's module cache, which holds the client libraries that `go.mod` names.
    pub fn read(checkout: &Path, modules: &Path) -> Result<Self> {
        let sources = |folder: &str| -> Result<Vec<(String, String)>> {
            let is_needed = |path: &&PathBuf| {
                let name = path.to_string_lossy();
                !name.ends_with("_test.go") && !name.contains("deepcopy")
            };
            let with_package = |path: &PathBuf| {
                let folder = path.parent().unwrap_or(path).strip_prefix(checkout)?;
                Ok((format!("{MODULE}{}", folder.display()), read(path)?))
            };
            let paths = files(&checkout.join(folder), ".go")?;
            paths.par_iter().filter(is_needed).map(with_package).collect()
        };
        let types = sources("apis")?;
        let structs = types.par_iter().flat_map(|(package, text)| structs(package, text)).collect();
        let mut all: HashMap<TypeName, Vec<Mapper>> = HashMap::new();
        let controllers = sources("pkg/controller/direct")?;
        let found: Vec<_> = controllers.par_iter().flat_map(|(_, text)| mappers(text)).collect();
        found.into_iter().for_each(|(of, mapper)| all.entry(of).or_default().push(mapper));

        let requirements = read(&checkout.join("go.mod"))?;
        let mut packages: BTreeMap<&str, PathBuf> = BTreeMap::new();
        for (_, (package, _)) in all.values().flatten().flat_map(|mapper| &mapper.enums) {
            if !packages.contains_key(package.as_str()) {
                let folder = locate(package, checkout, modules, &requirements);
                packages
                    .insert(package, folder.with_context(|| format!("go.mod lacks {package}"))?);
            }
        }
        let read_package = |(package, folder): (&&str, &PathBuf)| {
            enum_values(package, folder)
                .context("run `go mod download` in Config Connector's checkout")
        };
        let values: Vec<_> = packages.par_iter().map(read_package).collect::<Result<_>>()?;
        Ok(Self { structs, values: values.into_iter().flatten().collect(), mappers: all })
    }

    pub fn spec(&self, kind: &str, api_version: &str) -> Option<&TypeName> {
        let (name, version) = (format!("{kind}Spec"), api_version.rsplit('/').next()?);
        let all =
            self.structs.keys().filter(|(package, own)| *own == name && package.ends_with(version));
        all.min()
    }

    pub fn member(&self, of: &TypeName, json_name: &str) -> Option<&StructMember> {
        self.structs.get(of)?.iter().find(|member| member.json_name == json_name)
    }

    /// Whether the type has mappers, and none of them can see this member.
    pub fn ignores(&self, of: &TypeName, member: &StructMember) -> bool {
        let sees = |mapper: &Mapper| {
            let passes_all_on =
                ["(in)", " in)", " in,", "(in,"].iter().any(|it| mapper.body.contains(it));
            passes_all_on || mentions(&mapper.body, &member.go_name)
        };
        self.mappers.get(of).is_some_and(|mappers| !mappers.iter().any(sees))
    }

    pub fn known_values(&self, of: &TypeName, member: &StructMember) -> Option<&Vec<String>> {
        let mut enums = self.mappers.get(of)?.iter().flat_map(|mapper| &mapper.enums);
        self.values.get(&enums.find(|(name, _)| *name == member.go_name)?.1)
    }
}

/// Whether Go code selects a member of this name.
pub fn mentions(code: &str, go_name: &str) -> bool {
    let selector = format!(".{go_name}");
    let is_whole = |(at, _): (usize, &str)| !code[at + selector.len()..].starts_with(is_of_name);
    code.match_indices(&selector).any(is_whole)
}

fn is_of_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Import paths, by the names that a file knows them by.
fn imports(text: &str) -> HashMap<&str, &str> {
    let block = text.split_once("\nimport").map_or("", |(_, rest)| rest);
    let lines = block.split("\n)").next().unwrap_or_default().lines().take(100);
    let entries = lines.filter_map(|line| line.trim().strip_suffix('"')?.split_once('"'));
    let name = |alias: &'_ str| alias.trim().is_empty();
    entries
        .map(|(alias, path)| {
            (if name(alias) { path.rsplit('/').next().unwrap_or(path) } else { alias.trim() }, path)
        })
        .collect()
}

fn type_name(expression: &str, package: &str, imports: &HashMap<&str, &str>) -> TypeName {
    let bare = expression.rsplit([']', '*']).next().unwrap_or(expression);
    match bare.split_once('.') {
        Some((alias, name)) => {
            ((*imports.get(alias).unwrap_or(&alias)).to_owned(), name.to_owned())
        }
        None => (package.to_owned(), bare.to_owned()),
    }
}

fn structs(package: &str, text: &str) -> Vec<(TypeName, Vec<StructMember>)> {
    let imports = imports(text);
    let member = |line: &str| {
        let (declaration, tag) = line.split_once("`json:\"")?;
        let [go_name, go_type] = declaration.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(StructMember {
            json_name: tag.split([',', '"']).next()?.to_owned(),
            go_name: go_name.to_owned(),
            go_type: type_name(go_type, package, &imports),
        })
    };
    let declaration = |item: &str| {
        let (head, rest) = item.split_once('\n')?;
        let name = head.strip_suffix(" struct {")?;
        let members = rest.lines().take_while(|line| *line != "}").filter_map(member);
        Some(((package.to_owned(), name.to_owned()), members.collect()))
    };
    without_block_comments(text).split("\ntype ").skip(1).filter_map(declaration).collect()
}

/// The code generator comments out what has been written by hand.
fn without_block_comments(text: &str) -> String {
    let mut parts = text.split("\n/*");
    let first = parts.next().into_iter();
    first.chain(parts.filter_map(|part| Some(part.split_once("*/")?.1))).collect()
}

fn mappers(text: &str) -> Vec<(TypeName, Mapper)> {
    let imports = imports(text);
    let sent_as_enum = |line: &str| {
        let (_, rest) = line.split_once("direct.Enum")?.1.split_once("_ToProto[")?;
        let (of, argument) = rest.split_once("](mapCtx, in.")?;
        Some((argument.strip_suffix(')')?.to_owned(), type_name(of, "", &imports)))
    };
    let function = |item: &str| {
        let (signature, rest) = item.split_once('\n')?;
        let (name, parameters) = signature.split_once('(')?;
        let of = parameters.split_once(" in ")?.1.split([',', ')']).next()?;
        let lines = rest.lines().take_while(|line| *line != "}");
        let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//")));
        let enums = code.iter().copied().filter_map(sent_as_enum).collect();
        let mapper = Mapper { body: code.join("\n"), enums };
        (name.ends_with("_ToProto") || name.ends_with("_ToAPI"))
            .then(|| (type_name(of, "", &imports), mapper))
    };
    without_block_comments(text).split("\nfunc ").skip(1).filter_map(function).collect()
}

/// The folder of a package, in the checkout or in the version of its module that is required.
fn locate(package: &str, checkout: &Path, modules: &Path, requirements: &str) -> Option<PathBuf> {
    if let Some(own) = package.strip_prefix(MODULE) {
        return Some(checkout.join(own));
    }
    let within = |line: &str| {
        let mut words = line.split_whitespace();
        let (module, version) = (words.next()?, words.next()?);
        let rest =
            package.strip_prefix(module).filter(|it| it.is_empty() || it.starts_with('/'))?;
        Some((module.len(), modules.join(format!("{module}@{version}{rest}"))))
    };
    Some(requirements.lines().filter_map(within).max()?.1)
}

/// `protoc-gen-go` declares `NAME_value = map[string]int32{` for each enum.
fn enum_values(package: &str, folder: &Path) -> Result<Vec<(TypeName, Vec<String>)>> {
    const TABLE: &str = "_value = map[string]int32{\n";
    let mut enums = Vec::new();
    for path in files(folder, ".pb.go")?.iter().filter(|path| path.parent() == Some(folder)) {
        let text = read(path)?;
        for (at, _) in text.match_indices(TABLE) {
            let name = text[..at].rsplit(|it| !is_of_name(it)).next().unwrap_or_default();
            let entries = text[at + TABLE.len()..].lines().map_while(|line| line.split('"').nth(1));
            enums.push((
                (package.to_owned(), name.to_owned()),
                entries.map(str::to_owned).collect(),
            ));
        }
    }
    Ok(enums)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_that_no_mapper_reads_is_ignored() {
        let types = "package v1\n\ntype LampSpec struct {\n\tMode *string `json:\"mode,omitempty\"`\n\tModel *string `json:\"model\"`\n}\n";
        let code = "package lamp\n\nimport (\n\tpb \"lib/lamppb\"\n\tkrm \"apis/v1\"\n)\n\nfunc LampSpec_ToProto(mapCtx *direct.MapContext, in *krm.LampSpec) *pb.Lamp {\n\t// MISSING: in.Mode\n\tout.Model = direct.Enum_ToProto[pb.Lamp_Model](mapCtx, in.Model)\n}\n";
        let model = ("lib/lamppb".to_owned(), "Lamp_Model".to_owned());
        let adapters = Adapters {
            structs: structs("apis/v1", types).into_iter().collect(),
            mappers: mappers(code).into_iter().map(|(of, mapper)| (of, vec![mapper])).collect(),
            values: [(model, vec!["DESK".to_owned()])].into(),
        };
        let spec = adapters.spec("Lamp", "lamps/v1").unwrap();
        let [mode, model] = ["mode", "model"].map(|name| adapters.member(spec, name).unwrap());
        assert!(adapters.ignores(spec, mode) && !adapters.ignores(spec, model));
        assert_eq!(adapters.known_values(spec, model).unwrap(), &["DESK"]);
    }
}
