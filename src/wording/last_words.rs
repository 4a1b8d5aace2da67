//! Explains a recording whose worker died.

use itertools::Itertools;

use crate::capture::Capture;

/// What was going on when the engine went silent, and what to try, as sentences.
pub fn last_words(capture: &Capture) -> String {
    let open = capture.commands.awaiting_times();
    let names =
        open.iter().filter(|command| command.waited_by.is_none()).filter_map(|command| command.kernel_name());
    let names: Vec<_> = names.map(|name| format!("`{}`", capture.text(name))).unique().collect();
    let kept = "What was recorded until then is kept";
    // A launch that crashes at once may not have been recorded.
    let stages = capture.marks.last().into_iter().flat_map(|mark| &mark.stages);
    let own =
        stages.filter(|stage| stage.starts_with("kernel:")).map(|stage| format!("`{stage}`")).join(" and ");
    match &names[..] {
        _ if !own.is_empty() => {
            let unfinished = if names.is_empty() {
                String::new()
            } else {
                format!(", and {} had not finished", names.join(", "))
            };
            format!(
                "The chain was running your {own}{unfinished}. {kept}; check the kernel's indices and \
                 loops."
            )
        }
        [] => format!("{kept}; try again, or another device."),
        [name] => {
            format!("The kernel {name} had not finished. {kept}; check that kernel, or try another device.")
        }
        _ => format!(
            "The kernels {} had not finished. {kept}; check them, or try another device.",
            names.join(", ")
        ),
    }
}
