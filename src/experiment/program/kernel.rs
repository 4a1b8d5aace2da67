//! Lifts and replays the costliest kernel, if kernels take a good part of the time.

use super::ProgramError;
use super::runner::VariantRunner;
use super::variants::Variant;
use crate::experiment::{Watch, lift, replay};

/// Returns the replay's fixes that are new, to be tried inside the program.
pub fn replay_costliest(
    runner: &mut VariantRunner,
    planned: &[Variant],
) -> Result<Vec<Variant>, ProgramError> {
    let Some(choice) = runner
        .costliest
        .clone()
        .filter(|_| runner.kernels.first().is_some_and(|it| runner.is_worth_trying(it)))
    else {
        return Ok(Vec::new());
    };
    let folder = tempfile::Builder::new().prefix("clscope-lifted-").tempdir()?;
    (runner.watch.progress)(0.3, &format!("lifting `{}`, and replaying it", choice.kernel));
    let watch = Watch { progress: &|_, _| {}, ..runner.watch };
    let lifted = lift::lift(&runner.plan.launch, &choice, folder.path(), watch).map_err(anyhow::Error::from);
    let report = match lifted.and_then(|lifted| Ok(replay::run(&lifted, None, watch)?)) {
        Ok(report) => report,
        Err(_) if (watch.cancelled)() => return Err(ProgramError::Stopped),
        Err(why) => {
            runner.report.remarks.push(format!("`{}` was not replayed: {why}", choice.kernel));
            return Ok(Vec::new());
        }
    };
    (watch.result)(&report.verdict());
    let mut fixes = report.fixes();
    fixes.retain(|fix| {
        !runner.tried().chain(planned.iter().flat_map(|it| &it.fixes)).any(|known| known == fix)
    });
    runner.report.replay = Some(report);
    Ok(fixes.into_iter().map(|fix| Variant::with_fixes(vec![fix])).collect())
}
