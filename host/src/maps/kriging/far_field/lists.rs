//! The members of each box of a level, and the tasks that go through them.

use std::ops::Range;

use ferrowarp_kernels::maps::geometry::Sample;
use ferrowarp_kernels::maps::kriging::nested::variances::{BATCH, Member, Task};
use ferrowarp_kernels::maps::pyramid::{Pass, Ring};

#[derive(Default)]
pub struct Lists {
    pub members: Vec<Member>,
    pub tasks: Vec<Task>,
    /// How many members stay near, in all.
    pub cross_terms: usize,
    boxes: Vec<Heritage>,
}

/// What a box hands down.
struct Heritage {
    near: Range<usize>,
    first_cross_term: usize,
    tasks: Range<usize>,
}

impl Lists {
    /// Those of a box above the top, to which every sample is near.
    pub fn of_all(samples: usize) -> Self {
        let members = (0..samples as u32).map(|sample| Member { sample, cross_term: 0 }).collect();
        let all = Heritage { near: 0..samples, first_cross_term: 0, tasks: 0..0 };
        Self { members, boxes: vec![all], ..Self::default() }
    }

    /// Those of the level below.
    pub fn next(&self, pass: &Pass, samples: &[Sample]) -> Self {
        let (mut lists, mut added) = (Self::default(), Vec::new());
        for at in (0..pass.level.boxes()).map(|number| pass.level.box_at(number)) {
            let parent = &self.boxes[if pass.has_parents { pass.above.parent_of(at) } else { 0 }];
            let ring = (!pass.level.is_last()).then(|| Ring::of(pass, at));
            let start = lists.members.len();
            let inherited = self.members[parent.near.clone()].iter().zip(parent.first_cross_term..);
            for (&Member { sample, .. }, cross_term) in inherited {
                let member = Member { sample, cross_term: cross_term as u32 };
                match &ring {
                    Some(ring) if !ring.holds(samples[sample as usize].position) => {
                        lists.members.push(member)
                    }
                    _ => added.push(member),
                }
            }
            let near = start..lists.members.len();
            lists.members.append(&mut added);
            lists.close_box(pass, at, near, &parent.tasks);
        }
        lists
    }

    /// How many members of each box stay near, and how many are in its ring.
    pub fn sizes(&self) -> impl Iterator<Item = [usize; 2]> {
        self.boxes.iter().map(|it| {
            let [start, end] = self.tasks[it.tasks.start].ring;
            [it.near.len(), (end - start) as usize]
        })
    }

    /// Makes the tasks of the box whose members end the list. A cell needs all its totals in one.
    fn close_box(&mut self, pass: &Pass, at: [u32; 2], near: Range<usize>, parents: &Range<usize>) {
        let (end, first_task) = (self.members.len(), self.tasks.len());
        let most = if pass.level.is_last() { end.max(1) } else { BATCH };
        let narrow = |range: Range<usize>| [range.start as u32, range.end as u32];
        for first in (near.start..end.max(near.start + 1)).step_by(most) {
            self.tasks.push(Task {
                at,
                members: narrow(first..end.min(first + most)),
                ring: narrow(near.end..end),
                parents: narrow(if first == near.start { parents.clone() } else { 0..0 }),
                first_cross_term: (self.cross_terms + first - near.start) as u32,
                padding: [0; 3],
            });
        }
        let first_cross_term = self.cross_terms;
        self.cross_terms += near.len();
        self.boxes.push(Heritage { near, first_cross_term, tasks: first_task..self.tasks.len() });
    }
}
