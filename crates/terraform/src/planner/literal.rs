//! Code that has the value of a reference, without the instances that leave.

use std::collections::BTreeMap;

use tf2kcc_core::state::address::BlockName;

use super::demand::reads;
use super::lookup::Lookup;
use super::repeater::{BlockPart, Cut};
use super::scope::{ModuleInstance, instance_name, label};
use super::select::Site;
use super::values_file::ValuesFile;
use crate::config::Repetition;
use crate::config::references::{Reference, TraversalStep, Use};
use crate::config::syntax::Kind;
use crate::edit::{Edit, EditRole};
use crate::evaluation::{Answer, Evaluator, Question};
use crate::value::Term;

/// Stands for the first `steps` steps of a reference.
pub struct Literal {
    pub steps: usize,
    pub code: String,
}

/// A failure says why there is no such value, to follow the words "refers to".
type Attempt<T> = Result<T, String>;

/// One reference to a block that leaves, wholly or in part.
pub struct Substitution<'a> {
    pub site: &'a Site<'a>,
    pub name: &'a BlockName,
    pub reference: &'a Reference,
    /// Set if the reference can also reach instances that stay.
    pub part: Option<&'a BlockPart>,
}

impl Substitution<'_> {
    /// Tries the state's attributes, then its outputs, then Terraform. What has yet to be put to
    /// Terraform is added to `questions`.
    pub fn literal(
        &self,
        lookup: Lookup,
        evaluator: &Evaluator,
        questions: &mut Vec<(Question, Reference)>,
        values: &mut ValuesFile,
    ) -> Attempt<Literal> {
        let from_state = self.read_state(lookup).and_then(|terms| self.write(terms, 1, values));
        if from_state.is_ok() || !self.name.is_module() {
            return from_state;
        }
        let call = self.site.call;
        let is_open = call.address.0.is_empty() && self.part.is_none();
        if is_open
            && let Some((term, steps)) = lookup.stored_output(call, self.reference)
            && let Ok(literal) = self.write([(String::new(), term)].into(), steps, values)
        {
            return Ok(literal);
        }
        let (question, steps) = self.question();
        match evaluator.answer(&question) {
            Some(Some(answer)) => return self.write(answer.clone(), steps, values).or(from_state),
            Some(None) => {}
            None if questions.iter().any(|(asked, _)| *asked == question) => {}
            None => questions.push((question, self.reference.clone())),
        }
        from_state
    }

    fn repetition(&self) -> Repetition {
        self.site.call.module.repetition(self.name)
    }

    /// The steps after the block's name that the value can stand for too. Where a module has
    /// several instances, each may have other keys.
    fn open_steps(&self) -> &[TraversalStep] {
        let is_uniform = !self.site.call.is_repeated || self.repetition() == Repetition::Single;
        if is_uniform && self.part.is_none() { &self.reference.steps[1..] } else { &[] }
    }

    fn read_state(&self, lookup: Lookup) -> Attempt<Answer> {
        let call = self.site.call;
        if self.name.is_module() && self.part.is_none() {
            if let Some(doubt) = Lookup::doubt(call, self.name, self.open_steps()) {
                return Err(doubt);
            } else if call.is_repeated && !call.always_has_a_resource() {
                return Err(format!(
                    "{} in instances of {} that the state may lack",
                    self.name, call.address
                ));
            }
        }
        let uses = self.reference.uses_after(1);
        let read = |&scope| {
            let term = lookup.block(ModuleInstance { call, scope }, self.name, &paths(&uses));
            (instance_name(&scope.address), term)
        };
        Ok(self.site.scopes.iter().map(read).collect())
    }

    /// It goes no further than an output's name, since `try` may be guarding the rest.
    fn question(&self) -> (Question, usize) {
        let most = if self.repetition() == Repetition::Single { 1 } else { 2 };
        let fixed = self.open_steps().iter().take(most).map_while(|step| match step {
            TraversalStep::Attribute(name) => Some(format!(".{name}")),
            TraversalStep::Key(key) => Some(key.to_string()),
            _ => None,
        });
        let fixed: Vec<_> = fixed.collect();
        let outputs = reads(self.site.call, self.reference, false).into_iter();
        let outputs = outputs.filter_map(|((_, kind), _)| match kind {
            Kind::Output(name) => Some(name),
            _ => None,
        });
        let code = format!("{}{}", self.name, fixed.concat());
        let module = self.site.call.address.clone();
        (Question { module, code, outputs: outputs.collect() }, 1 + fixed.len())
    }

    /// `terms` has the value of the first `steps` steps in each instance of the module.
    fn write(&self, mut terms: Answer, steps: usize, values: &mut ValuesFile) -> Attempt<Literal> {
        let uses = self.reference.uses_after(steps);
        terms.values_mut().for_each(|term| *term = term.narrowed(&paths(&uses)));
        if let Some(part) = self.part {
            return Ok(Literal { steps: 1, code: self.completed(terms, part, values)? });
        }
        let rest = self.open_steps().get(steps - 1..).unwrap_or_default();
        let may_splat = self.reference.steps.len() == self.reference.ends.len();
        let taken = terms.values().map(|term| term.follow(rest, may_splat).1).min().unwrap_or(0);
        terms.values_mut().for_each(|term| *term = term.follow(&rest[..taken], may_splat).0);
        let steps = steps + taken;
        let at_instance = if self.repetition() == Repetition::Single { 1 } else { 2 };
        if let Some(TraversalStep::Attribute(missing)) = rest.get(taken)
            && steps == at_instance
            && terms.values().all(|term| matches!(term, Term::Object(_)))
        {
            return Err(format!("`{missing}` of {}, which the state does not hold", self.name));
        }
        let named = self.reference.steps[1..steps].iter().filter_map(TraversalStep::member);
        let subject = named.fold(self.name.to_string(), |name, step| name + " " + &step);
        let code = match self.repetition() {
            Repetition::Single => values.same_or_by_instance(&subject, terms)?,
            Repetition::Count => values.by_instance(&subject, terms, Some("[]"))?,
            Repetition::ForEach => values.by_instance(&subject, terms, Some("{}"))?,
        };
        Ok(Literal { steps, code })
    }

    /// The block's value as it was: the instances that stay, and values for the others.
    fn completed(
        &self,
        terms: Answer,
        part: &BlockPart,
        values: &mut ValuesFile,
    ) -> Attempt<String> {
        let is_keyed = matches!(part.cut, Cut::Keys | Cut::AnyIndexes);
        let mut released = BTreeMap::new();
        for (instance, keys) in &part.keys {
            let block =
                terms.get(instance).ok_or(format!("{}, which is not in the state", self.name))?;
            let members = keys.iter().filter_map(|key| match key {
                Some(_) => Some((label(key), block.member(&label(key))?.clone())),
                None => Some((String::new(), block.clone())),
            });
            let term = match is_keyed {
                true => Term::Object(members.collect()),
                false => Term::Tuple(members.map(|(_, member)| member).collect()),
            };
            released.insert(instance.clone(), term);
        }
        let (name, otherwise) = (self.name, if is_keyed { "{}" } else { "[]" });
        let released = values.by_instance(&name.to_string(), released, Some(otherwise))?;
        let merged = format!("merge({name}, {released})");
        Ok(match part.cut {
            Cut::Keys => merged,
            Cut::LastIndexes => format!("concat({name}, {released})"),
            Cut::AnyIndexes => format!("[for index in range(length({merged})) : {merged}[index]]"),
            Cut::OnlyInstance => format!("concat({name}, {released})[0]"),
        })
    }
}

fn paths(uses: &[Use]) -> Vec<&[TraversalStep]> {
    uses.iter().map(Vec::as_slice).collect()
}

impl Literal {
    /// Plain text takes the place of the whole `${…}` around it.
    pub fn edit(self, reference: &Reference) -> Edit {
        let end = reference.ends.get(self.steps - 1).copied().unwrap_or(reference.span.end);
        let is_plain = |text: &&str| {
            !text.is_empty()
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c))
        };
        let plain =
            self.code.strip_prefix('"').and_then(|it| it.strip_suffix('"')).filter(is_plain);
        let (span, text) = match (&reference.interpolation, plain) {
            (Some(span), Some(text)) if end == reference.span.end => {
                (span.clone(), text.to_owned())
            }
            _ => (reference.span.start..end, self.code),
        };
        Edit { span, text, role: EditRole::Reference }
    }
}
