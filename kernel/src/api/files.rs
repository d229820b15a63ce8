//! `files::`: the data that a pack brings along.

use std::sync::Arc;

use rekindle_vm::{Cost, Outcome};

use super::choices::pack_and_name;
use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::data::with_its_place;
use crate::source::{PackSource, SourceFile};

/// A file may have to be fetched from the disk, and unpacked.
const STEPS_OF_A_READ: usize = 1_000;
const BYTES_READ_A_STEP: usize = 16;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "files::text(path: string)",
        returns: "string",
        effect: Effect::Anywhere,
        cost: Cost::Scans,
        run: |call| Ok(read(call)?.text().map_err(|problem| with_its_place(&problem))?.into()),
    },
    KernelFunction {
        signature: "files::data(path: string)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Scans,
        run: data,
    },
];

impl ApiCall<'_> {
    /// The asset that a definition or a patch names, as `pack:path`.
    pub(super) fn locate_asset(&self, written: &str) -> Result<String, String> {
        match self.phase {
            Phase::Loading(load) => load.locate_asset(written),
            Phase::Running(runtime) => runtime.generation().locate_asset(&self.file.pack, written),
        }
    }
}

fn data(call: &ApiCall) -> Outcome {
    let file = read(call)?;
    match call.phase {
        Phase::Loading(load) => load.data_files.borrow_mut().read(&file, call.phase.meter()),
        Phase::Running(_) => crate::data::read_metered(&file, call.phase.meter(), &0.into()),
    }
}

fn read(call: &ApiCall) -> Outcome<Arc<SourceFile>> {
    let (pack, path) = pack_and_name(call)?;
    if !call.file.pack.is_empty() && *pack != *call.file.pack {
        PackSource::path_inside(call.text(0))?;
    }
    let running;
    let generation = match call.phase {
        Phase::Loading(load) => &load.around,
        Phase::Running(runtime) => {
            running = runtime.generation();
            &*running
        }
    };
    let source = generation.source_of(&pack).ok_or_else(|| generation.no_pack(&pack))?;
    let file = source.file(path)?.text(call.phase.budgets().file_size);
    call.phase.meter().work(STEPS_OF_A_READ + file.text().map_or(0, str::len) / BYTES_READ_A_STEP).map(|()| file)
}
