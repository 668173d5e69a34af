//! The references in an expression, and how much of each one's value is used.

use hcl_edit::expr::{Expression, ForExpr, FuncCall, Traversal, TraversalOperator};
use hcl_edit::template::{ForTemplateExpr, Interpolation, Strip, Template};
use hcl_edit::visit::{self, Visit};
use hcl_edit::{Ident, Span as _};
use tf2kcc_core::state::address::{Address, BlockName, Key, Segment};

use crate::edit::Span;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TraversalStep {
    Attribute(String),
    Key(Key),
    /// A computed key, or each member in turn.
    Any,
    /// `[*]`, which leaves a value that is no list as it is.
    Splat,
    /// The value must exist, but nothing in it is read.
    Unread,
}

/// A way into a value. Everything at its end is used.
pub type Use = Vec<TraversalStep>;
pub type Paths<'a> = [&'a [TraversalStep]];

#[derive(Clone, Debug)]
pub struct Reference {
    pub span: Span,
    pub root: String,
    pub steps: Vec<TraversalStep>,
    /// Where each step ends in the text.
    pub ends: Vec<usize>,
    /// The `${…}` that holds just this reference.
    pub interpolation: Option<Span>,
    /// What is used of the value after the last step.
    uses: Vec<Use>,
}

impl TraversalStep {
    /// The member that it picks. Terraform converts between `0` and `"0"` here.
    pub fn member(&self) -> Option<String> {
        match self {
            Self::Attribute(name) | Self::Key(Key::ForEach(name)) => Some(name.clone()),
            Self::Key(Key::Count(index)) => Some(index.to_string()),
            Self::Any | Self::Splat | Self::Unread => None,
        }
    }
}

impl Reference {
    /// The resource, module call, variable or local value that it starts at.
    pub fn name(&self) -> Option<BlockName> {
        match self.steps.first()? {
            TraversalStep::Attribute(label) => Some(BlockName::new(&self.root, label)),
            _ => None,
        }
    }

    /// What is used of the value that the first `taken` steps lead to.
    pub fn uses_after(&self, taken: usize) -> Vec<Use> {
        prefixed(self.steps.get(taken..).unwrap_or_default(), &self.uses)
    }

    pub fn address(&self) -> Option<Address> {
        let mut segments: Vec<Segment> = Vec::new();
        let mut kind = Some(&self.root);
        for step in &self.steps {
            match (step, kind.take()) {
                (TraversalStep::Attribute(label), Some(kind)) => {
                    segments.push(Segment { name: BlockName::new(kind, label), key: None });
                }
                (TraversalStep::Attribute(next), None) => kind = Some(next),
                (TraversalStep::Key(key), None) => segments.last_mut()?.key = Some(key.clone()),
                (TraversalStep::Any, None) => {}
                _ => return None,
            }
        }
        kind.is_none().then_some(Address(segments))
    }

    pub fn relocate(&mut self, offset: impl Fn(usize) -> usize) {
        for span in [&mut self.span].into_iter().chain(&mut self.interpolation) {
            *span = offset(span.start)..offset(span.end);
        }
        self.ends.iter_mut().for_each(|end| *end = offset(*end));
    }
}

/// What a block reads of the collection in its `for_each`.
pub fn uses_of_each_value<'a>(references: impl Iterator<Item = &'a Reference>) -> Vec<Use> {
    let reads_value = |each: &&Reference| {
        each.root == "each"
            && each.steps.first().and_then(TraversalStep::member).as_deref() != Some("key")
    };
    of_members(references.filter(reads_value).flat_map(|each| each.uses_after(1)).collect())
}

pub fn in_expression(expression: &Expression) -> Vec<Reference> {
    in_part_of(expression, &whole())
}

/// For an expression of whose value only these parts are used.
pub fn in_part_of(expression: &Expression, uses: &[Use]) -> Vec<Reference> {
    let mut scanner = Scanner::default();
    scanner.scan(expression, uses);
    scanner.found
}

pub fn in_template(template: &Template) -> Vec<Reference> {
    let mut scanner = Scanner::default();
    scanner.visit_template(template);
    scanner.found
}

/// The rest of each path that leads through this member of a collection, or through any.
pub fn within<'a>(
    paths: &Paths<'a>,
    label: Option<&str>,
    is_list: bool,
) -> Vec<&'a [TraversalStep]> {
    let rest = |mut path: &'a [TraversalStep]| loop {
        match path.split_first() {
            None => return Some(path),
            Some((TraversalStep::Splat, rest)) if !is_list => path = rest,
            Some((TraversalStep::Any | TraversalStep::Splat, rest)) => return Some(rest),
            Some((step, rest)) => {
                let member = step.member()?;
                return label.is_none_or(|label| label == member).then_some(rest);
            }
        }
    };
    paths.iter().filter_map(|path| rest(path)).collect()
}

fn whole() -> Vec<Use> {
    vec![Vec::new()]
}

fn of_members(mut uses: Vec<Use>) -> Vec<Use> {
    uses.push(vec![TraversalStep::Unread]);
    prefixed(&[TraversalStep::Any], &uses)
}

pub fn prefixed(steps: &[TraversalStep], uses: &[Use]) -> Vec<Use> {
    // After a splat the steps apply to each element, and the uses to the list of results.
    if steps.contains(&TraversalStep::Splat) {
        return vec![steps.to_vec()];
    }
    uses.iter().map(|rest| [steps, rest].concat()).collect()
}

#[derive(Default)]
struct Scanner {
    found: Vec<Reference>,
}

impl Scanner {
    fn scan(&mut self, expression: &Expression, uses: &[Use]) {
        match expression {
            Expression::Variable(root) => self.found.push(Reference {
                span: expression.span().unwrap_or_default(),
                root: root.as_str().to_owned(),
                steps: Vec::new(),
                ends: Vec::new(),
                interpolation: None,
                uses: uses.to_vec(),
            }),
            Expression::Traversal(traversal) => self.traversal(traversal, uses),
            Expression::Parenthesis(inner) => self.scan(inner.inner(), uses),
            Expression::Array(elements) => {
                let paths: Vec<_> = uses.iter().map(Vec::as_slice).collect();
                for (position, element) in elements.iter().enumerate() {
                    let own = within(&paths, Some(&position.to_string()), true).into_iter();
                    let own = own.map(<[_]>::to_vec).chain([vec![TraversalStep::Unread]]);
                    self.scan(element, &own.collect::<Vec<_>>());
                }
            }
            Expression::FuncCall(call) => self.call(call, uses),
            Expression::ForExpr(for_expression) => self.for_expression(for_expression, uses),
            other => visit::visit_expr(self, other),
        }
    }

    fn traversal(&mut self, traversal: &Traversal, uses: &[Use]) {
        let mut steps = steps(traversal);
        if let Expression::Variable(root) = &traversal.expr {
            let mut root = root.as_str().to_owned();
            let mut ends: Vec<_> = traversal
                .operators
                .iter()
                .map(|step| step.span().unwrap_or_default().end)
                .collect();
            if let ("resource", Some(TraversalStep::Attribute(kind))) =
                (root.as_str(), steps.first())
            {
                root = kind.clone();
                steps.remove(0);
                ends.remove(0);
            }
            let span = traversal.span().unwrap_or_default();
            let (uses, interpolation) = (uses.to_vec(), None);
            self.found.push(Reference { span, root, steps, ends, interpolation, uses });
        } else {
            self.scan(&traversal.expr, &prefixed(&steps, uses));
        }
        traversal.operators.iter().for_each(|operator| self.visit_traversal_operator(operator));
    }

    /// Follows values through the functions that only rearrange a collection.
    fn call(&mut self, call: &FuncCall, uses: &[Use]) {
        let at_any_position = |path: &Use| match path.split_first() {
            Some((TraversalStep::Unread, _)) | None => path.clone(),
            Some((_, rest)) => [&[TraversalStep::Any], rest].concat(),
        };
        let plain = call.name.namespace.is_empty() && !call.args.expand_final();
        let function = if plain { call.name.name.as_str() } else { "" };
        for (position, argument) in call.args.iter().enumerate() {
            let uses = match (function, position) {
                ("merge" | "try", _) => uses.to_vec(),
                ("values" | "concat", _) => uses.iter().map(at_any_position).collect(),
                ("one" | "element", 0) => of_members(uses.to_vec()),
                ("keys" | "length", _) => of_members(Vec::new()),
                _ => whole(),
            };
            self.scan(argument, &uses);
        }
    }

    fn for_expression(&mut self, node: &ForExpr, uses: &[Use]) {
        let of_each_result = |path: &Use| match path.split_first() {
            Some((TraversalStep::Splat, _)) | None => Vec::new(),
            Some(_) if node.grouping => Vec::new(),
            Some((_, rest)) => rest.to_vec(),
        };
        let mut body = Self::default();
        body.scan(&node.value_expr, &uses.iter().map(of_each_result).collect::<Vec<_>>());
        let condition = node.cond.as_ref().map(|condition| &condition.expr);
        node.key_expr.iter().chain(condition).for_each(|part| body.visit_expr(part));
        let intro = &node.intro;
        self.iteration(body, intro.key_var.as_deref(), &intro.value_var, &intro.collection_expr);
    }

    /// What a loop's body reads from its variable is what is used of the collection.
    fn iteration(&mut self, body: Self, key: Option<&Ident>, value: &Ident, of: &Expression) {
        let mut uses = Vec::new();
        for reference in body.found {
            if reference.root == value.as_str() {
                uses.extend(reference.uses_after(0));
            } else if key.is_none_or(|key| key.as_str() != reference.root) {
                self.found.push(reference);
            }
        }
        self.scan(of, &of_members(uses));
    }
}

impl Visit for Scanner {
    fn visit_expr(&mut self, node: &Expression) {
        self.scan(node, &whole());
    }

    fn visit_for_template_expr(&mut self, node: &ForTemplateExpr) {
        let mut body = Self::default();
        body.visit_template(&node.template);
        self.iteration(body, node.key_var.as_deref(), &node.value_var, &node.collection_expr);
    }

    fn visit_interpolation(&mut self, node: &Interpolation) {
        let first = self.found.len();
        self.visit_expr(&node.expr);
        if let Some(reference) = self.found.get_mut(first)
            && node.expr.span().as_ref() == Some(&reference.span)
            && node.strip == Strip::None
        {
            reference.interpolation = node.span();
        }
    }
}

fn steps(traversal: &Traversal) -> Vec<TraversalStep> {
    let mut steps = Vec::new();
    let mut in_old_splat = false;
    for operator in &traversal.operators {
        steps.push(match operator.value() {
            TraversalOperator::GetAttr(name) => TraversalStep::Attribute(name.as_str().to_owned()),
            TraversalOperator::LegacyIndex(index) => TraversalStep::Key(Key::Count(*index.value())),
            // After `.*` brackets pick from the results, not from each element.
            TraversalOperator::Index(_) | TraversalOperator::FullSplat(_) if in_old_splat => break,
            TraversalOperator::Index(Expression::String(key)) => {
                TraversalStep::Key(Key::ForEach(key.value().clone()))
            }
            TraversalOperator::Index(other) => {
                let index = other.as_number().and_then(|number| number.as_u64());
                index.map_or(TraversalStep::Any, |index| TraversalStep::Key(Key::Count(index)))
            }
            TraversalOperator::FullSplat(_) => TraversalStep::Splat,
            TraversalOperator::AttrSplat(_) => {
                in_old_splat = true;
                TraversalStep::Splat
            }
        });
    }
    steps
}
