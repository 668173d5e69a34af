//! Findings about what is migrated, and by whom it is owned.

crate::model::finding::codes! {
    FILTERED = "filtered", Note,
        "`--include` or `--exclude` leaves the resource out.",
        "Nothing: it stays with its present owner.";
    UNSUPPORTED = "unsupported", Note,
        "Config Connector has no working kind for the type.",
        "Leave it with Terraform.";
    IAM_AUTHORITATIVE = "iam-authoritative", Review,
        "Terraform removed every grant that this resource does not list. Its objects only add grants, and deleting one revokes nothing.",
        "Accept that, or keep the resource in Terraform.";
    IAM_CONFLICT = "iam-conflict", Review,
        "An authoritative IAM resource that stays in Terraform covers this grant, so the two tools would undo each other.",
        "Migrate that resource in the same wave, or turn it into `_iam_member` resources.";
    BAD_POLICY = "bad-policy", Blocked,
        "The `policy_data` of an IAM policy resource cannot be read.",
        "Run `terraform apply -refresh-only`, then migrate again.";
    NOT_RESTATED = "not-restated", Blocked,
        "Terraform uses another version of the API than Config Connector, and the manifest lacks a setting that only the former's state shows.",
        "Migrate with `--refresh`, which reads the resource in the version that Config Connector uses.";
    NO_WAY_BACK = "no-way-back", Note,
        "Terraform cannot import the resource, or would replace it after the import. Once its release is applied, only a new resource brings it back into a state.",
        "Release it last, when you are sure that it stays with Config Connector.";
    FOLDED = "folded", Note,
        "Config Connector knows the resource as a part of another, and that one's object holds it.",
        "Hand both over in the same wave.";
    PART_STAYS = "part-stays", Review,
        "A resource that is not migrated manages one element of a list that this object holds whole. Config Connector would undo its later changes.",
        "Select both in the same run.";
    SHARED = "shared-resource", Review,
        "Another Terraform resource manages the same cloud resource. There is one object for both, and an owner that stays would fight Config Connector.",
        "Release it from every state, or remove it from all but one with `terraform state rm`.";
    DECLARED_TWICE = "declared-twice", Note,
        "One state declares the same cloud resource twice. There is one object for both.",
        "Nothing: both are released together.";
}
