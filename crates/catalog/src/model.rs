//! The types of the catalog. The generator in `xtask` writes them, and the binary reads them.
//!
//! `docs/catalog.md` describes templates, conditions and the rules that set these facts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a struct whose members are left out of the catalog while they have their default.
macro_rules! sparse {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $member:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$meta])* #[serde(skip_serializing_if = "is_default")] pub $member: $type,)*
        }
    };
}

sparse! {
    /// `index.json`: all that is needed before a service's file is read.
    Index {
        kcc_version: String,
        /// The version of each other source that the catalog was made from.
        upstream: BTreeMap<String, String>,
        kinds: BTreeMap<String, KindEntry>,
        types: BTreeMap<String, TypeEntry>,
        /// The mappings that each pattern of full resource names belongs to.
        names: BTreeMap<String, Vec<String>>,
        /// Paths that are no settings in any API's answer; see [`Api::ignored`].
        api_ignored: Vec<String>,
        owners: Vec<Ownership>,
    }
}

sparse! {
    KindEntry {
        /// The first label of its API group, and the name of its file in the catalog.
        service: String,
        mappings: Vec<String>,
        /// The template variables that references to this kind are resolved from.
        exports: Vec<String>,
    }
}

sparse! {
    /// What becomes of a Terraform type.
    TypeEntry {
        /// None if it is unsupported, or only ever folded.
        kind: Option<String>,
        /// The mapping's name, if it is not the type's.
        mapping: Option<String>,
        grants: Option<Grants>,
        fold: Option<Fold>,
        adjusts: Option<Adjustment>,
        /// Why it is unsupported, and the nearest thing that works.
        reason: Option<String>,
        alternative: Option<String>,
    }
}

/// The forms in which Terraform manages an IAM policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grants {
    Member,
    Binding,
    Policy,
    AuditConfig,
}

sparse! {
    /// A resource that Config Connector knows as an element of another resource's list.
    Fold {
        into: String,
        /// A template for the owner's path.
        owner: String,
        list: String,
        /// The element's attributes as templates. Others are taken from those of the same name.
        element: BTreeMap<String, Vec<String>>,
        /// The attributes that tell the list's elements apart.
        key: Vec<String>,
        /// The attribute that lists members, each of which gives an element of its own.
        each_member_of: Option<String>,
    }
}

sparse! {
    /// A resource that changes one attribute of another, as an autoscaler does a group's size.
    Adjustment {
        of: String,
        /// A template for that one's path.
        owner: String,
        /// A list with each element of which `owner` is rendered, as `{.}`.
        each_of: Option<String>,
        attribute: String,
    }
}

sparse! {
    /// A list whose elements Config Connector knows as resources of their own.
    Split {
        list: String,
        into: String,
        /// Attributes that each element gains, as templates over it. `/x` is the owner's.
        inherit: BTreeMap<String, String>,
        when: Vec<Condition>,
    }
}

sparse! {
    /// How one Terraform type becomes one kind.
    Mapping {
        name: String,
        kind: String,
        api_version: String,
        /// Other versions that the CRD serves.
        also_served: Vec<String>,
        controller: Controller,
        /// What the first reconcile does to omitted fields. None if the controller has not been
        /// read, or has changed since.
        omitted: Option<Omitted>,
        /// Only for another release than the catalog's.
        release_gap: Option<ReleaseGap>,
        /// Only for another release: the fields that select a controller either there or in the
        /// catalog's release, each with the first release in which it is as in the catalog's.
        other_selectors: BTreeMap<String, semver::Version>,
        /// Whether a write sends the whole resource, without what the kind cannot express.
        resends_everything: bool,
        /// Whether adoption itself makes such a write, which drops what the catalog does not know.
        clears_unknown: bool,
        /// Templates for the resource's relative name; if empty, it is the `id`.
        path: Vec<String>,
        /// Templates for a readable object name; if empty, it is made from the resource's ID.
        name_from: Vec<String>,
        /// Whether the server chose the ID, so that an object without one creates a resource.
        server_generated_id: bool,
        /// The attributes that hold what `metadata.labels` replaces, the fullest first.
        labels: Vec<String>,
        /// What `metadata.name` is written to, if that is not overridden by `spec.resourceID`.
        object_name: Option<Field>,
        annotations: Vec<Field>,
        split: Option<Split>,
        hazards: Vec<Hazard>,
        /// What stands in for `ignore_changes` where the Terraform code is not known.
        usually_ignored: Vec<UsuallyIgnored>,
        /// Of the fields (`spec.a.b`), attributes and `labels` that adoption can clear: those that
        /// every provider knows, so that a state which lacks one was trimmed and hides nothing.
        always_stored: Vec<String>,
        /// How it is read from GCP. None if it cannot be.
        api: Option<Api>,
        spec: Field,
        attributes: Vec<Attribute>,
    }
}

sparse! {
    /// An attribute that public modules list under `ignore_changes`.
    UsuallyIgnored {
        attribute: String,
        when: Vec<Condition>,
    }
}

/// How the target release's controller is not the one that a mapping was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReleaseGap {
    /// It has no working kind: the mapping's own, or that of a grant's target.
    NoKind { kind: String, since: semver::Version },
    /// Another controller runs, or one that reads fields which the catalog does not know.
    OtherController { since: semver::Version },
    /// It is the same controller, but its code for the kind differs or is not known.
    OtherCode,
}

sparse! {
    /// The REST read of a type, or of the policy that an IAM family's grants are in.
    Api {
        /// Patterns of its full resource names, without the leading slashes.
        names: Vec<String>,
        /// A template over a name's parts, after `POST ` if it is sent so.
        url: String,
        is_policy: bool,
        /// A template for its path in the answer, if that holds several resources.
        within: Option<String>,
        /// Further reads, by the key that each gets in the answer.
        also: BTreeMap<String, String>,
        /// Tests of the answer that must hold, where several types share a name.
        when: Vec<String>,
        /// Tests of the answer, each of which says that the resource has been deleted.
        deleted: Vec<String>,
        /// Attributes as templates over the name and the other attributes; `id` is always one.
        set: BTreeMap<String, String>,
        /// Attributes that the provider takes out of a map while they are in use, as `MAP.KEY`.
        lifted: BTreeMap<String, String>,
        /// Paths in the answer that are no settings, or, as `path=VALUE`, are the server's default.
        ignored: Vec<String>,
    }
}

sparse! {
    /// Resources that a scope or an inventory skips, since Google or a controller owns them.
    Ownership {
        /// Globs of Terraform types.
        types: Vec<String>,
        /// Tests of the answer, or of a grant, of which one must hold.
        any: Vec<String>,
        /// Tests that must all hold besides.
        all: Vec<String>,
        reason: String,
    }
}

/// Whether an API's answer has an attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Returned {
    /// If it is missing, it is unset.
    #[default]
    Always,
    /// If it is missing, nothing is known of it.
    Sometimes,
    /// The API has it as `Always`, but Cloud Asset Inventory leaves it out.
    NotInInventory,
    /// What stands in its place, if anything, is a mask or a digest.
    Never,
}

/// What the provider's read makes of a value of the answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flatten {
    /// A structure, to JSON in a string.
    Json,
    /// Anything, to whether it is there.
    Presence,
    Not,
    Lowercase,
    /// A duration, to a whole number of units of this many seconds.
    Units(u64),
    /// A text, or an object's members, through the first of these templates that has a value.
    Template(Vec<String>),
    /// Pairs of the API's value and the attribute's. Other values pass unchanged.
    Table(Vec<(Value, Value)>),
    /// A list of objects, to a map from the first of these members to the second.
    Entries(String, String),
    /// A map, to blocks that have each key in this member; a value that is no object is `value`.
    KeyedBy(String),
    /// A map, without the entries that match these globs of `KEY=VALUE`.
    Without(Vec<String>),
    /// A map, whose values under these keys the API masks.
    Masked(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Controller {
    #[default]
    Terraform,
    Dcl,
    Direct,
    Iam,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omitted {
    /// The live value stays. In a list's element it does not, since lists are replaced whole.
    Kept,
    /// The field is set to its default, or else to zero.
    Cleared,
}

sparse! {
    /// A field of a manifest.
    Field {
        name: String,
        /// Of one element, if it is a list.
        #[serde(rename = "type")]
        shape: Shape,
        list: bool,
        unordered: bool,
        /// Whether the controller minds its order, although a state may have it as a set.
        set_in_state: bool,
        required: bool,
        immutable: bool,
        /// Whether it decides which cloud resource the object names.
        identity: bool,
        /// Where the source has it: attribute paths or templates. The first with a value counts.
        from: Vec<String>,
        /// The value when the source has none.
        implied: Option<Value>,
        transform: Option<Transform>,
        /// A template that each element goes through, as `{.}`.
        each: Option<String>,
        /// What the controller uses if it is omitted.
        default: Option<Value>,
        /// Whether the API server fills the default in, so that the controller never sees it omitted.
        default_in_crd: bool,
        /// Whether the live value stays when it is omitted, even in a list's element.
        computed: bool,
        /// Whether its zero (`0`, `false`, `""`, `[]`) is a value, and not a way to say "unset".
        keep_zero: bool,
        /// Conditions that must also hold for that.
        keep_zero_when: Vec<Condition>,
        omit: Option<Omit>,
        /// Whether the controller lacks it, although the CRD has it.
        inert: bool,
        /// Whether the controller cannot read it back from GCP.
        unreadable: bool,
        compare: Option<Compare>,
        reference: Option<Reference>,
        /// Whether it takes `valueFrom.secretKeyRef`.
        secret: bool,
        /// Whether its fields are alternative spellings of one value of the source.
        choice: bool,
        /// In a choice: text that a value must contain to be spelt this way.
        accepts: Option<String>,
        #[serde(rename = "enum")]
        allowed: Vec<Value>,
        /// The only values that the controller can send, where the CRD takes any text.
        known_values: Vec<String>,
        /// The siblings that the controller refuses beside it.
        conflicts: Vec<String>,
        pattern: Option<String>,
        max_length: Option<u64>,
        minimum: Option<f64>,
        maximum: Option<f64>,
        /// Fields of which it takes exactly one; with an empty name among them, at most one.
        one_of: Vec<String>,
        /// Whether the target's CRD lacks it: the one given with `--crds`, or an older release's.
        not_installed: bool,
        /// If so, the first release that has it, where that is known.
        since: Option<semver::Version>,
        /// Its fields that the target's CRD lacks. They hold nothing, and only explain findings.
        lacking: Vec<Field>,
        /// For a map: one nameless field that describes its values.
        fields: Vec<Field>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    #[default]
    String,
    Boolean,
    Integer,
    Number,
    Object,
    Map,
    Any,
}

/// A two-way function between a source's value and the spec's; see `transform.rs`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    /// JSON in a string, to its structure.
    Json,
    /// Base64, to the text that it stands for.
    Base64,
    /// A map, to a list of `key` and `value`.
    KeyValues,
    /// A map, to a list of `name` and `value`.
    NameValues,
    /// A list of `name` and `value`, to a map.
    MapByName,
    /// A list of blocks, to a map whose keys are this attribute of each.
    KeyedBy(String),
    /// `"3.5s"`, to `seconds` and `nanos`.
    DurationParts,
    /// `"3600s"`, to `3600`.
    Seconds,
    /// `3600`, to `"3600s"`.
    Duration,
    /// `2`, to `"172800s"`.
    Days,
    /// A block without attributes, to whether it is there.
    Presence,
    /// Firestore's typed values as JSON in a string, to plain values.
    TypedValues,
    /// `true`, to a block without attributes.
    Block,
    Not,
    /// Pairs of the source's value and the spec's. Other values pass unchanged.
    Table(Vec<(Value, Value)>),
}

/// Spellings that the controller takes as equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    /// A URL and the relative name in it.
    Link,
    /// A path, and the ID at its end.
    LastSegment,
    /// `projects/P` and `P`, and likewise the other parents.
    Parent(Parent),
    IgnoreCase,
    Json,
}

/// What the resource hierarchy is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parent {
    Project,
    Folder,
    Organization,
    BillingAccount,
}

impl Parent {
    pub const ALL: [Self; 4] =
        [Self::Project, Self::Folder, Self::Organization, Self::BillingAccount];

    /// The field that refers to it.
    pub fn field(self) -> &'static str {
        match self {
            Self::Project => "projectRef",
            Self::Folder => "folderRef",
            Self::Organization => "organizationRef",
            Self::BillingAccount => "billingAccountRef",
        }
    }

    /// The first segment of its relative name.
    pub fn collection(self) -> &'static str {
        match self {
            Self::Project => "projects",
            Self::Folder => "folders",
            Self::Organization => "organizations",
            Self::BillingAccount => "billingAccounts",
        }
    }

    pub fn of_field(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|parent| parent.field() == name)
    }
}

sparse! {
    Omit {
        reason: Reason,
        when: Vec<Condition>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// GCP sets it, and ignores it in a request.
    #[default]
    Output,
    /// It steers Terraform, and never reaches GCP.
    Client,
    /// Another field says the same.
    Alias,
    /// It only counts when the resource is created.
    CreateOnly,
    /// GCP, or another resource, changes it.
    Moves,
    /// Its presence would select another controller.
    SwitchesController,
    /// It is a secret that GCP keeps as it is while the manifest does not name it.
    Secret,
    /// The target release fails on it.
    Fails,
    /// Stated, it makes the controller write, even with the value that the resource has.
    Writes,
}

impl Reason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Output => "the controller takes it as set by GCP",
            Self::Client => "it steers Terraform, and never reaches GCP",
            Self::Alias => "another field says the same",
            Self::CreateOnly => "it only counts when the resource is created",
            Self::Moves => "GCP, or another resource, changes it",
            Self::SwitchesController => "its presence would select another controller",
            Self::Secret => "it is a secret that GCP keeps while the manifest does not name it",
            Self::Fails => "the target release fails on it",
            Self::Writes => "its presence would make the controller write",
        }
    }
}

sparse! {
    Reference {
        kind: String,
        /// A template over the target for what `name` resolves to. If none, only `external` is used.
        resolves: Option<String>,
        /// Whether `kind` must be given with `name`.
        names_kind: bool,
        /// Whether `kind` must be given with `external` too.
        requires_kind: bool,
        /// If set, `apiVersion` and `kind` are always given, and the reference is always of this kind.
        api_version: Option<String>,
        /// The keys that it takes besides `external`, `name` and `namespace`.
        extra_keys: Vec<String>,
        external_only: bool,
        /// Whether conversion writes `external` even if the target is migrated too.
        prefers_external: bool,
        /// Whether the controller puts `external` into a URL as it stands, so that only one spelling works.
        verbatim: bool,
        /// Whether an adopted target never publishes what `name` resolves from.
        unpublished: bool,
        /// Whether a value that no object stands for is one that GCP moves, and is left out.
        named_only: bool,
    }
}

sparse! {
    /// An attribute of a Terraform type, in any provider from 4 to 7.
    Attribute {
        name: String,
        /// Of one element, if it is a list. An object that is no list is a block of one.
        #[serde(rename = "type")]
        shape: Shape,
        list: bool,
        unordered: bool,
        /// Whether it is a set whose order the controller minds all the same.
        order_counts: bool,
        role: Role,
        sensitive: bool,
        /// Whether no field holds it, and adoption clears it or fails on it.
        cleared: bool,
        /// Whether it stands for a field of the API that no provider has.
        api_only: bool,
        /// Values besides zero that mean "not in use": the provider's and the server's defaults.
        /// A `*` beside other text stands for any text.
        idle: Vec<Value>,
        /// If all of these hold, GCP sets it and nobody can choose it.
        output_when: Vec<Condition>,
        /// Whether the provider's default is not zero, so that `0` or `false` is somebody's choice.
        zero_is_chosen: bool,
        /// Its paths in the API's answer below its block, parted by `|`, if that is not its name.
        api: Option<String>,
        returned: Returned,
        flatten: Vec<Flatten>,
        /// What the provider reads if the answer omits it, if that is not zero. `[{}]` is a block of zeros.
        absent: Option<Value>,
        /// Whether the provider reads an empty object as no block.
        drops_empty: bool,
        attributes: Vec<Attribute>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Configurable,
    Output,
    /// It steers Terraform, and never reaches GCP.
    Client,
    /// It is a part of the resource's name.
    Name,
    /// Another attribute, or another resource, says the same.
    Alias,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hazard {
    pub code: String,
    pub severity: Severity,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Vec<Condition>,
    /// The spec field that it is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub field: Option<String>,
    pub message: String,
    /// A template; its values are quoted for a shell.
    pub fix: String,
    /// Where it is documented.
    pub source: String,
}

/// How much a finding weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing; it changes no verdict.
    Note,
    Review,
    Blocked,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Review => "review",
            Self::Blocked => "blocked",
        }
    }
}

sparse! {
    /// A test of one of `source`, `spec`, `label`, `adjusted`, `kcc` and `any`. In a list, all must hold.
    Condition {
        /// An attribute path, or a template. A path through a list holds if it does for any element.
        source: Option<String>,
        spec: Option<String>,
        /// The key of a live label, or `*` for any.
        label: Option<String>,
        /// An attribute that another resource of the sources changes; see [`Adjustment`].
        adjusted: Option<String>,
        /// A range of Config Connector releases.
        kcc: Option<semver::VersionReq>,
        any: Vec<Condition>,
        /// Without `is`, `contains` and `present`, the test is that the value is not zero.
        is: Option<Value>,
        contains: Option<String>,
        present: bool,
        not: bool,
    }
}

impl Field {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}
