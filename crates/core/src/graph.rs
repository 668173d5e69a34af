//! Dependency order. Objects are positions in a list.

use std::collections::BTreeSet;

/// Hands out each object once all that it depends on have succeeded.
pub struct Schedule {
    dependants: Vec<Vec<usize>>,
    unmet: Vec<usize>,
    free: BTreeSet<usize>,
}

impl Schedule {
    /// Takes, for each object, those that it depends on.
    pub fn new(dependencies: &[Vec<usize>]) -> Self {
        let unmet: Vec<usize> = dependencies.iter().map(Vec::len).collect();
        let free = (0..unmet.len()).filter(|&object| unmet[object] == 0).collect();
        Self { dependants: dependants(dependencies), unmet, free }
    }

    pub fn take(&mut self) -> Option<usize> {
        self.free.pop_first()
    }

    pub fn succeed(&mut self, object: usize) {
        for &dependant in &self.dependants[object] {
            self.unmet[dependant] -= 1;
            if self.unmet[dependant] == 0 {
                self.free.insert(dependant);
            }
        }
    }
}

fn dependants(dependencies: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut dependants = vec![Vec::new(); dependencies.len()];
    for (object, needed) in dependencies.iter().enumerate() {
        for &dependency in needed {
            dependants[dependency].push(object);
        }
    }
    dependants
}

/// Each object after those that it depends on. One that is in a cycle, or behind one, is left out.
pub fn sorted(dependencies: &[Vec<usize>]) -> Vec<usize> {
    let mut schedule = Schedule::new(dependencies);
    std::iter::from_fn(|| schedule.take().inspect(|&object| schedule.succeed(object))).collect()
}

/// Marks the objects that lie on or between cycles: those that have no place in either direction.
pub fn in_cycles(dependencies: &[Vec<usize>]) -> Vec<bool> {
    let mut marks = vec![true; dependencies.len()];
    let mut placed = sorted(dependencies);
    if placed.len() < dependencies.len() {
        placed.extend(sorted(&dependants(dependencies)));
    }
    placed.into_iter().for_each(|object| marks[object] = false);
    marks
}

/// Every other object that depends on a stopped one, however remotely, with the one that it waits for.
pub fn stranded(
    dependencies: &[Vec<usize>],
    stopped: impl IntoIterator<Item = usize>,
) -> Vec<(usize, usize)> {
    let dependants = dependants(dependencies);
    let mut queue: Vec<usize> = stopped.into_iter().collect();
    let mut seen: BTreeSet<usize> = queue.iter().copied().collect();
    let mut stranded = Vec::new();
    while let Some(object) = queue.pop() {
        for &dependant in dependants[object].iter().filter(|&&dependant| seen.insert(dependant)) {
            stranded.push((dependant, object));
            queue.push(dependant);
        }
    }
    stranded
}

/// Objects that depend on each other, or one that is in no cycle.
pub struct Group {
    pub members: Vec<usize>,
    /// The length of the longest chain of other groups that it depends on.
    pub depth: usize,
}

/// Each after those that it depends on.
pub fn groups(dependencies: &[Vec<usize>]) -> Vec<Group> {
    let mut graph = petgraph::graph::DiGraph::<(), (), usize>::default();
    let nodes = Vec::from_iter(dependencies.iter().map(|_| graph.add_node(())));
    for (node, needed) in nodes.iter().zip(dependencies) {
        graph.extend_with_edges(needed.iter().map(|&other| (*node, nodes[other])));
    }
    let mut depths: Vec<Option<usize>> = vec![None; dependencies.len()];
    let group = |component: Vec<petgraph::graph::NodeIndex<usize>>| {
        let mut members = Vec::from_iter(component.iter().map(|node| node.index()));
        members.sort_unstable();
        let needed = members.iter().flat_map(|&member| &dependencies[member]);
        let depth = needed.filter_map(|&other| Some(depths[other]? + 1)).max().unwrap_or(0);
        members.iter().for_each(|&member| depths[member] = Some(depth));
        Group { members, depth }
    };
    petgraph::algo::kosaraju_scc(&graph).into_iter().map(group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_one_group_and_what_lies_between_two_is_in_neither() {
        let found = groups(&[vec![1], vec![0], vec![0], vec![2, 4], vec![3]]);
        let found = Vec::from_iter(found.into_iter().map(|it| (it.depth, it.members)));
        assert_eq!(found, [(0, vec![0, 1]), (1, vec![2]), (2, vec![3, 4])]);
    }

    #[test]
    fn an_object_is_free_only_after_all_its_dependencies() {
        let mut schedule = Schedule::new(&[vec![1, 2], vec![], vec![]]);
        assert_eq!([schedule.take(), schedule.take(), schedule.take()], [Some(1), Some(2), None]);
        schedule.succeed(2);
        assert_eq!(schedule.take(), None);
        schedule.succeed(1);
        assert_eq!([schedule.take(), schedule.take()], [Some(0), None]);
    }

    #[test]
    fn cycles_and_what_is_behind_them_have_no_place() {
        assert_eq!(sorted(&[vec![3, 3], vec![2], vec![1], vec![], vec![1], vec![5]]), [3, 0]);
    }

    #[test]
    fn only_cycles_are_marked() {
        let dependencies = [vec![1], vec![2], vec![1, 3], vec![], vec![4]];
        assert_eq!(in_cycles(&dependencies), [false, true, true, false, true]);
    }

    #[test]
    fn a_stopped_object_strands_its_remote_dependants() {
        let dependencies = [vec![], vec![0], vec![1, 0], vec![], vec![2]];
        assert_eq!(stranded(&dependencies, [1]), [(2, 1), (4, 2)]);
        assert_eq!(stranded(&dependencies, [3]), []);
    }
}
