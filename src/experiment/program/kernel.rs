//! Lifts and replays the costliest kernel, if kernels take a good part of the time.

use super::ProgramError;
use super::lab::Lab;
use super::variants::Variant;
use crate::experiment::{Watch, lift, replay};

/// Returns the replay's fixes that are new, to be tried inside the program.
pub fn replay_costliest(lab: &mut Lab, planned: &[Variant]) -> Result<Vec<Variant>, ProgramError> {
    let Some(choice) =
        lab.costliest.clone().filter(|_| lab.kernels.first().is_some_and(|it| lab.is_worth_trying(it)))
    else {
        return Ok(Vec::new());
    };
    let folder = tempfile::Builder::new().prefix("clscope-lifted-").tempdir()?;
    (lab.watch.progress)(0.3, &format!("lifting `{}`, and replaying it", choice.kernel));
    let watch = Watch { progress: &|_, _| {}, ..lab.watch };
    let lifted = lift::lift(&lab.plan.launch, &choice, folder.path(), watch).map_err(anyhow::Error::from);
    let report = match lifted.and_then(|lifted| Ok(replay::run(&lifted, None, watch)?)) {
        Ok(report) => report,
        Err(_) if (watch.cancelled)() => return Err(ProgramError::Stopped),
        Err(why) => {
            lab.report.remarks.push(format!("`{}` was not replayed: {why}", choice.kernel));
            return Ok(Vec::new());
        }
    };
    (watch.result)(&report.verdict());
    let mut fixes = report.fixes();
    fixes.retain(|fix| !lab.tried().chain(planned.iter().flat_map(|it| &it.fixes)).any(|known| known == fix));
    lab.report.replay = Some(report);
    Ok(fixes.into_iter().map(|fix| Variant::with_fixes(vec![fix])).collect())
}
