//! Findings of the reads from GCP.

crate::model::finding::codes! {
    GONE = "gone", Blocked,
        "The resource, or the grant, does not exist in GCP. Adopting it would create it.",
        "Check its name. If it is in a state, run `terraform apply -refresh-only`, then migrate again.";
    UNREAD = "unread", Blocked,
        "The read from GCP failed, so nothing is known of the resource's present values.",
        "Correct what the message names, then migrate again.";
    PARTLY_READ = "partly-read", Review,
        "A part of the resource could not be read from GCP.",
        "Correct what the message names, or compare that part by hand.";
    NO_LIVE_READ = "no-live-read", Review,
        "tf2kcc cannot read this type from GCP, so its values are those of the state alone.",
        "See that `terraform plan` shows no change for it, then accept the finding.";
    UNKNOWN_API_FIELD = "unknown-api-field", Review,
        "GCP's answer has a value that the catalog can place in no attribute, so the manifest does not state it.",
        "Check in the API's reference whether it is a setting. If Config Connector leaves it alone, accept the finding.";
    DRIFT = "drift", Review,
        "GCP has another value than the state. The manifest takes GCP's.",
        "If GCP's value is right, run `terraform apply -refresh-only` or accept the finding. If not, run `terraform apply`.";
    OWNED_ELSEWHERE = "owned-elsewhere", Note,
        "Google or another controller owns the resource.",
        "Nothing. To migrate it all the same, name it with `--resource`.";
    NO_LONGER_THERE = "no-longer-there", Note,
        "The inventory lists a resource that has since been deleted.",
        "Nothing.";
}
