//! The queues beside wgpu's, and the timeline semaphores that order work on them.

use std::sync::{Arc, Mutex, MutexGuard};

use ash::vk;
use vk::QueueFlags as Flags;

use super::{Api, Context};
use crate::{GpuError, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    family: u32,
    index: u32,
}

const WGPU: Place = Place { family: 0, index: 0 };

/// Which queue copies and which binds. Where there is no better one, it is wgpu's.
#[derive(Debug)]
pub(super) struct QueuePlan {
    copy: Place,
    bind: Place,
    pub can_bind: bool,
}

impl QueuePlan {
    pub fn new(families: &[vk::QueueFamilyProperties]) -> Self {
        // The family that can do least has the dedicated engine, which runs beside rendering.
        let plainest_first = |needs: Flags| {
            let mut able: Vec<_> =
                (0..).zip(families).filter(|(_, family)| family.queue_flags.intersects(needs)).collect();
            able.retain(|(_, family)| Self::is_usable(family));
            able.sort_by_key(|(_, family)| {
                [Flags::GRAPHICS, Flags::COMPUTE, Flags::TRANSFER].map(|flag| family.queue_flags.contains(flag))
            });
            able
        };
        let copy = plainest_first(Flags::TRANSFER | Flags::COMPUTE)
            .first()
            .filter(|(_, family)| !family.queue_flags.contains(Flags::GRAPHICS))
            .map_or(WGPU, |&(family, _)| Place { family, index: 0 });

        // A bind can take long, so it gets a queue to itself if one is left, and else rather holds up copies than frames.
        let binders = plainest_first(Flags::SPARSE_BINDING);
        let places = || {
            let places_of = |&(family, properties): &(u32, &vk::QueueFamilyProperties)| {
                (0..properties.queue_count).map(move |index| Place { family, index })
            };
            binders.iter().flat_map(places_of).filter(|&place| place != WGPU)
        };
        let bind = places().find(|&place| place != copy).or_else(|| places().next()).unwrap_or(WGPU);
        Self { copy, bind, can_bind: !binders.is_empty() }
    }

    /// Video and optical-flow engines can copy too, but aren't meant for it.
    pub fn is_usable(family: &vk::QueueFamilyProperties) -> bool {
        let special = Flags::VIDEO_DECODE_KHR | Flags::VIDEO_ENCODE_KHR | Flags::OPTICAL_FLOW_NV;
        family.queue_count > 0 && !family.queue_flags.intersects(special)
    }

    pub fn has_copy_queue(&self) -> bool {
        self.copy != WGPU
    }

    pub fn create_infos(&self) -> Vec<vk::DeviceQueueCreateInfo<'static>> {
        let mut places = vec![WGPU, self.copy, self.bind];
        places.sort_by_key(|place| (place.family, std::cmp::Reverse(place.index)));
        places.dedup_by_key(|place| place.family);
        let info = |last: Place| {
            let priorities: &'static [f32] = &[1.0; 2];
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(last.family)
                .queue_priorities(&priorities[..=last.index as usize])
        };
        places.into_iter().map(info).collect()
    }
}

/// One kind of work on a queue, counted by a semaphore. The device's destructor destroys the semaphore.
#[derive(Debug)]
pub(super) struct Timeline {
    pub semaphore: vk::Semaphore,
    place: Place,
    /// Two timelines on one queue share its lock.
    queue: Arc<Mutex<vk::Queue>>,
    submitted: Mutex<u64>,
}

impl Timeline {
    /// The timelines of binds and of copies. Those finish in no fixed order, so they can't share a semaphore.
    pub fn pair(device: &ash::Device, plan: &QueuePlan) -> Result<[Self; 2], vk::Result> {
        let new = |place: Place| {
            let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            // SAFETY: the device was made with the plan's queues and with timeline semaphores.
            let (queue, semaphore) = unsafe {
                let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
                (device.get_device_queue(place.family, place.index), device.create_semaphore(&info, None)?)
            };
            Ok(Self { semaphore, place, queue: Arc::new(Mutex::new(queue)), submitted: Mutex::new(0) })
        };
        let (binds, mut copies) = (new(plan.bind)?, new(plan.copy)?);
        if plan.bind == plan.copy {
            copies.queue = binds.queue.clone();
        }
        Ok([binds, copies])
    }

    pub fn family(&self) -> u32 {
        self.place.family
    }

    pub fn is_on_wgpu_queue(&self) -> bool {
        self.place == WGPU
    }

    /// Holds up [`run`](Self::run) for as long as the result lives.
    pub fn pause(&self) -> MutexGuard<'_, u64> {
        lock(&self.submitted)
    }

    /// Calls `submit` with the queue and the value that it must signal, and sees to it that the work is done before
    /// wgpu's next submission starts.
    ///
    /// Vulkan lets only one thread use a queue at a time, and wgpu's lock on its own is private. So work for that
    /// queue comes from the thread that submits frames, which must not wait.
    pub fn run(
        &self,
        context: &Context,
        wgpu_queue: &wgpu::Queue,
        submit: impl FnOnce(vk::Queue, u64) -> Result<(), vk::Result>,
    ) -> Result<(), GpuError> {
        let value = {
            let mut submitted = lock(&self.submitted);
            submit(*lock(&self.queue), *submitted + 1)?;
            *submitted += 1;
            *submitted
        };
        // SAFETY: the semaphore lives as long as the device, and its signal has been submitted.
        unsafe {
            if self.is_on_wgpu_queue() {
                let queue = wgpu_queue.as_hal::<Api>().expect("a Vulkan queue");
                queue.add_wait_semaphore(self.semaphore, Some(value), vk::PipelineStageFlags::ALL_COMMANDS);
            } else {
                let (semaphores, values) = ([self.semaphore], [value]);
                let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
                context.raw.wait_semaphores(&info, u64::MAX)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(families: &[(Flags, u32)]) -> (QueuePlan, Vec<(u32, u32)>) {
        let properties =
            |&(queue_flags, queue_count)| vk::QueueFamilyProperties { queue_flags, queue_count, ..Default::default() };
        let plan = QueuePlan::new(&families.iter().map(properties).collect::<Vec<_>>());
        let created = plan.create_infos().iter().map(|info| (info.queue_family_index, info.queue_count)).collect();
        (plan, created)
    }

    const SPARSE: Flags = Flags::SPARSE_BINDING;
    const MAIN: Flags = Flags::from_raw(Flags::GRAPHICS.as_raw() | Flags::COMPUTE.as_raw() | Flags::TRANSFER.as_raw());

    #[test]
    fn sparse_binding_on_a_family_of_its_own_is_used() {
        let (plan, created) = plan(&[(MAIN, 1), (Flags::COMPUTE | Flags::TRANSFER, 4), (SPARSE, 1)]);
        assert_eq!((plan.copy, plan.bind), (Place { family: 1, index: 0 }, Place { family: 2, index: 0 }));
        assert_eq!(created, [(0, 1), (1, 1), (2, 1)]);
    }

    #[test]
    fn a_transfer_family_takes_copies_and_binds_on_separate_queues() {
        let video = Flags::VIDEO_DECODE_KHR | Flags::TRANSFER | SPARSE;
        let (plan, created) =
            plan(&[(MAIN | SPARSE, 16), (video, 1), (Flags::COMPUTE | SPARSE, 8), (Flags::TRANSFER | SPARSE, 2)]);
        assert_eq!((plan.copy, plan.bind), (Place { family: 3, index: 0 }, Place { family: 3, index: 1 }));
        assert_eq!(created, [(0, 1), (3, 2)]);
    }

    #[test]
    fn wgpus_queue_is_the_last_resort() {
        assert_eq!(plan(&[(MAIN | SPARSE, 2)]).0.bind, Place { family: 0, index: 1 });
        let (shared, _) = plan(&[(MAIN | SPARSE, 1), (Flags::TRANSFER | SPARSE, 1)]);
        assert!(shared.bind == shared.copy && shared.has_copy_queue());
        let (single, created) = plan(&[(MAIN | SPARSE, 1)]);
        assert!(single.bind == WGPU && single.can_bind && !single.has_copy_queue());
        assert_eq!(created, [(0, 1)]);
        assert!(!plan(&[(MAIN, 1)]).0.can_bind);
    }
}
