//! `--set`: settings for one run.

use std::collections::BTreeMap;

use rekindle::Builder;

use crate::exit::{Exit, Outcome};

/// Each under its full name, in RON. What a value means depends on its setting's type, and packs may
/// read settings while they load. So the project is loaded once beforehand, only to learn the types.
pub(crate) fn parse<H: 'static>(
    builder: Builder<H>,
    mut host: H,
    typed: &[(String, String)],
) -> Outcome<BTreeMap<String, String>> {
    let kernel = builder.on_notice(drop).build()?;
    let status = kernel.status();
    let parse = |(name, value): &(String, String)| {
        kernel.backstage(&mut host, |stage| stage.parse_setting(name, value)).map_err(|error| {
            let pack = name.split(':').next().filter(|pack| status.left_out.iter().any(|id| id == pack));
            match status.problems.iter().find(|problem| pack.is_some() && problem.pack.as_deref() == pack) {
                Some(problem) => crate::exit::Stop(Exit::Failed, problem.clone().into()),
                None => Exit::WrongRequest.because(format!("--set: {error}")),
            }
        })
    };
    typed.iter().map(parse).collect()
}
