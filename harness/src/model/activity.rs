//! What a running scenario is doing. The runner emits these, and `report` puts them into words.

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// Other scenarios hold every slot.
    Queued,
    Rendering,
    Provisioning,
    /// The prerequisite, as the user wrote it.
    Prerequisite(String),
    Step {
        name: &'static str,
        /// What the judge waits for, once that is known.
        awaiting: Option<String>,
    },
    CleaningUp,
    /// What the trial of advice is doing.
    TryingAdvice(Box<Activity>),
}
