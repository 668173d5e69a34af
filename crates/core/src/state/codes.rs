//! Findings of the state reader.

crate::model::finding::codes! {
    OTHER_PROVIDER = "other-provider", Note,
        "The resource belongs to a provider other than Google's.",
        "Nothing: it stays with Terraform.";
    DEPOSED = "deposed", Review,
        "An unfinished replacement left an old object behind. Releasing the address would forget that one too.",
        "Run `terraform apply` to finish the replacement, then migrate again.";
    TAINTED = "tainted", Blocked,
        "Terraform intends to replace the resource, which may be half created.",
        "Run `terraform apply` or `terraform untaint`, then migrate again.";
    RELEASE_REFUSED = "release-refused", Note,
        "`release` could not take the resource out of Terraform's code, so `handover` holds it back.",
        "Follow the steps that `tf2kcc release --preview` prints, or hand over with --allow-unreleasable.";
    UNREADABLE_INSTANCE = "unreadable-instance", Blocked,
        "The state holds no usable attributes for the instance.",
        "Run `terraform apply -refresh-only` with Terraform 0.13 or later, then migrate again.";
}
