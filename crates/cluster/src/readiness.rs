//! What an object's status says of its adoption.

use serde_json::Value;
use tf2kcc_catalog::value::{items, text};

use super::object::is_being_deleted;

#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// With what is being waited for.
    Pending(String),
    /// With the controller's own reason and message.
    Failed(String),
}

/// The reasons that do not pass by waiting. Any other may: `Updating`, `DependencyNotReady`.
const FAILURES: [&str; 8] = [
    "UpdateFailed",
    "CreateFailed",
    "DeleteFailed",
    "DependencyInvalid",
    "ManagementConflict",
    "Unmanaged",
    "PreActuationTransformFailed",
    "PostActuationTransformFailed",
];

impl Readiness {
    pub fn of(object: &Value) -> Self {
        if is_being_deleted(object) {
            return Self::Failed("the object is being deleted".into());
        }
        let status = &object["status"];
        let Some(ready) =
            items(&status["conditions"]).iter().find(|condition| condition["type"] == "Ready")
        else {
            return Self::Pending("Config Connector has set no status".into());
        };
        let reason = text(&ready["reason"]);
        let said = format!("{reason}: {}", text(&ready["message"]));
        let observed = status["observedGeneration"].as_i64();
        let current = observed.is_some() && observed == object["metadata"]["generation"].as_i64();
        match reason {
            "UpToDate" if current && ready["status"] == "True" => Self::Ready,
            // The detector of unmanaged objects sets no generation.
            _ if FAILURES.contains(&reason) && (current || observed.is_none()) => {
                Self::Failed(said)
            }
            _ if current => Self::Pending(said),
            _ => Self::Pending(format!("the status is of an earlier generation ({said})")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(status: &str, reason: &str, observed: Option<i64>) -> Value {
        let conditions = json!([
            {"type": "Other", "status": "True", "reason": "UpToDate"},
            {"type": "Ready", "status": status, "reason": reason, "message": "words"},
        ]);
        json!({
            "metadata": {"generation": 2},
            "status": {"conditions": conditions, "observedGeneration": observed},
        })
    }

    #[test]
    fn only_up_to_date_at_the_current_generation_is_ready() {
        assert_eq!(Readiness::of(&object("True", "UpToDate", Some(2))), Readiness::Ready);
        for pending in [
            json!({}),
            object("True", "UpToDate", Some(1)),
            object("True", "UpToDate", None),
            object("False", "UpToDate", Some(2)),
            object("True", "Updating", Some(2)),
            object("False", "DependencyNotFound", Some(2)),
            object("False", "UpdateFailed", Some(1)),
        ] {
            assert!(matches!(Readiness::of(&pending), Readiness::Pending(_)), "{pending}");
        }
    }

    #[test]
    fn a_failure_carries_the_controllers_message() {
        let failed = |said: &str| Readiness::Failed(said.into());
        assert_eq!(
            Readiness::of(&object("False", "UpdateFailed", Some(2))),
            failed("UpdateFailed: words")
        );
        assert_eq!(Readiness::of(&object("False", "Unmanaged", None)), failed("Unmanaged: words"));
        let mut deleted = object("True", "UpToDate", Some(2));
        deleted["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        assert_eq!(Readiness::of(&deleted), failed("the object is being deleted"));
    }
}
