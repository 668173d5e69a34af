//! Findings of the six checks.

crate::model::finding::codes! {
    INVALID = "invalid-manifest", Blocked,
        "The API server would refuse the object.",
        "Correct the field in the manifest. If the source lacks the value, read it with `--refresh`.";
    KIND_NOT_INSTALLED = "kind-not-installed", Blocked,
        "The target release has no working kind for it, or the CRDs given with `--crds` do not have it.",
        "Install the CRD or upgrade Config Connector, or leave the resource with Terraform.";
    ALPHA_KIND = "alpha-kind", Note,
        "The kind is alpha, and its CRD is not installed by default.",
        "Install the CRD from Config Connector's `crds` folder.";
    WRONG_IDENTITY = "wrong-identity", Blocked,
        "The object names another cloud resource, so Config Connector would create or change that one.",
        "State the source's value. On an object that is already applied: abandon it, delete it, and apply it again.";
    PARENT_NOT_STATED = "parent-not-stated", Review,
        "The object does not say which project, folder or organization it is in, so its namespace would decide.",
        "State the parent in the manifest.";
    NO_IDENTITY = "no-identity", Blocked,
        "The source does not say which cloud resource this is.",
        "Run `terraform apply -refresh-only`, then migrate again.";
    DUPLICATE_OBJECT = "duplicate-object", Blocked,
        "Two objects have the same name, or name the same cloud resource.",
        "Remove one of them.";
    EXTRA_GRANT = "extra-grant", Blocked,
        "The policy that holds this grant has another that no source has, or whose `memberFrom` cannot be followed. Adoption could grant it.",
        "Take it out until after the handover, or give its source too. Of `memberFrom`, only `serviceAccountRef` is followed.";
    NAME_OVERWRITES = "name-overwrites", Review,
        "Config Connector writes the object's name to the resource's display name, which is another now. The resource and its ID stay.",
        "Accept the new display name, or give the resource that name in Terraform first.";
    UNRESOLVED_REFERENCE = "unresolved-reference", Review,
        "A reference by name cannot be followed, so its value cannot be checked.",
        "Add the target to `manifests/`, or use `external` with the source's value.";
    NEVER_RESOLVES = "never-resolves", Blocked,
        "A reference by name waits for a value that an adopted target never publishes.",
        "Use `external` with the source's value.";
    WOULD_CREATE = "would-create", Blocked,
        "GCP chooses the ID of this kind, and the object has none, so Config Connector would create a resource.",
        "Give `spec.resourceID` the ID of the resource to adopt.";
    VALUE_DIFFERS = "value-differs", Blocked,
        "The manifest has another value than the resource, so adoption would update it.",
        "State the source's value, and change it after the handover.";
    IMMUTABLE_DIFFERS = "immutable-differs", Blocked,
        "The manifest differs from the resource in an immutable field, so every reconcile would fail.",
        "State the source's value.";
    RESET_WHEN_OMITTED = "reset-when-omitted", Blocked,
        "The manifest omits a field, and the controller would put a default or zero in place of its value.",
        "State the source's value.";
    NOT_STATED = "not-stated", Review,
        "The manifest omits a value that it should state. Nothing changes now, but nothing holds the value either.",
        "State the source's value.";
    SHOULD_OMIT = "should-omit", Review,
        "The manifest states a field that is better left out.",
        "Remove the field.";
    MUST_OMIT = "must-omit", Blocked,
        "The manifest states a field that makes the controller write or fail, even with the resource's own value.",
        "Remove the field.";
    EXCLUSIVE_FIELDS = "exclusive-fields", Blocked,
        "The manifest has two fields that the controller refuses together.",
        "Remove one of them. If the resource needs both, leave it with Terraform.";
    UNKNOWN_VALUE = "unknown-value", Blocked,
        "The controller's client library is older than a value that the resource has, so every reconcile would fail.",
        "Leave the resource with Terraform until a later Config Connector knows the value.";
    LEFT_OUT = "left-out", Note,
        "The manifest leaves out a value on purpose. Adoption does not change it, and Config Connector does not hold it.",
        "Nothing.";
    CLEARS_SETTING = "clears-setting", Blocked,
        "A setting in use has no field that the controller reads, and adoption would clear it or fail on it.",
        "Take the setting off the resource first, or leave the resource with Terraform.";
    NEEDS_REFRESH = "needs-refresh", Review,
        "The state cannot show a setting that the controller would clear, so only GCP can tell whether adoption changes anything.",
        "Migrate with `--refresh`, which reads it from GCP. `tf2kcc handover` reads it too, and adopts the resource if nothing would change.";
    CHANGED_ELSEWHERE = "changed-elsewhere", Review,
        "Another system changes a value, as `ignore_changes` says, and the manifest cannot leave it out. Config Connector would undo each such change.",
        "Have that system edit the manifest from now on and accept this, or leave the resource with Terraform.";
    NOT_EXPRESSIBLE = "not-expressible", Review,
        "A setting in use has no field in the kind, so Config Connector cannot manage it. The message says so if a later edit would erase it.",
        "Accept that it is no longer managed, or leave the resource with Terraform.";
    FRAGILE = "damaged-by-edit", Review,
        "The resource is adopted unchanged, but a later edit of its manifest would damage it or fail.",
        "Change the value first, or accept this and heed `tf2kcc diff`, which repeats it on such an edit.";
    UNKNOWN_ATTRIBUTE = "unknown-attribute", Review,
        "An attribute with a value is newer than the catalog, so tf2kcc cannot tell what becomes of it.",
        "Upgrade tf2kcc, or accept that it is no longer managed.";
    UNCHECKABLE = "uncheckable", Review,
        "The source has nothing to compare a field with.",
        "Compare it with the resource by hand, or read the resource with `--refresh`.";
    UNREADABLE_FIELD = "unreadable-field", Note,
        "Config Connector cannot read the field from GCP, and assumes that the manifest is right. It has what the source has.",
        "Nothing, unless it was changed outside Terraform.";
    SECRET_NEEDED = "secret-needed", Review,
        "The object refers to a Kubernetes Secret, whose content cannot be checked.",
        "Create the Secret with the resource's present value (`--write-secrets` does, if the source has it), then accept this.";
    SECRET_LEFT_OUT = "secret-left-out", Review,
        "A field that takes only plain text holds a secret, so it is left out with the list or map around it.",
        "Move the value to Secret Manager, or accept that the field is no longer managed. If it is no secret, list its key under `[[not_secret]]` in tf2kcc.toml.";
    SECRET_IN_MANIFEST = "secret-in-manifest", Review,
        "The manifest holds a secret in plain text.",
        "Use `valueFrom.secretKeyRef`, or move the value to Secret Manager.";
    LABEL_CHANGES = "label-changes", Blocked,
        "The object's labels replace the resource's, and they differ.",
        "Give `metadata.labels` exactly the resource's labels. Keys with a `/` do not reach GCP.";
    UNSAFE_ANNOTATION = "unsafe-annotation", Review,
        "An annotation is missing or has a value that puts the resource at risk.",
        "Set the annotation to the value in the message.";
    UNCHECKED_CONTROLLER = "unchecked-controller", Review,
        "The habits of the kind's controller are not in the catalog, or it has changed since they were read, so its first reconcile cannot be predicted.",
        "Adopt a copy in a test project first, then accept this.";
    OTHER_CONTROLLER = "other-controller", Blocked,
        "A field of the manifest selects another controller in the target release than in the one that the catalog describes.",
        "Upgrade Config Connector, or leave the resource with Terraform.";
    SEEN_TO_GO_WRONG = "seen-to-go-wrong", Review,
        "The real controller has changed, duplicated or failed on a test resource of this kind that tf2kcc expected it to adopt.",
        "Try this resource with `tf2kcc rehearse --held-back`, and accept this if its outcome is clean.";
    NOT_OBSERVED = "not-observed", Review,
        "`require_observed` is set, and the real controller has not been seen to adopt this type as its verdicts say.",
        "Adopt a copy in a test project first, then accept this.";
    NO_MANIFEST = "no-manifest", Review,
        "No object in the folder names this resource.",
        "Restore its manifest from Git, write one with `tf2kcc migrate`, or leave it out with `--exclude`.";
    NO_SOURCE = "no-source", Review,
        "The object names no resource of the sources. If none exists, Config Connector would create it.",
        "Give the source that has it, correct its ID, parent or location, or remove the object.";
    NEW_OBJECT = "new-object", Note,
        "The object was written by hand, and no source has its resource. Config Connector creates that, or takes it over if it exists.",
        "Nothing. If the resource exists, give its source, so that the object is compared with it.";
    AUTHORITATIVE_POLICY = "authoritative-policy", Blocked,
        "The object sets the whole IAM policy of its target, and revokes every grant that it does not list.",
        "Use an IAMPartialPolicy or an IAMPolicyMember.";
    UNKNOWN_KIND = "unknown-kind", Review,
        "The catalog does not have the object's kind, so its fields cannot be checked.",
        "Correct the kind, or try the object with `kubectl apply --dry-run=server` and accept this.";
    UNBUILDABLE = "unbuildable", Blocked,
        "The kustomizations do not build, or use something that tf2kcc cannot follow, so it is not known what would be synced.",
        "Correct the file, or delete a kustomization to have it written again. For one of your own, verify what `kustomize build` prints.";
    NOT_BUILT = "not-built", Review,
        "A file in `manifests/` holds objects that the kustomizations leave out. It is `blocked` for what has been handed over, which a tool would prune.",
        "Run `tf2kcc migrate`. If you have edited the kustomization, list the file there yourself.";
    WRONG_NAMESPACE = "wrong-namespace", Blocked,
        "The kustomizations build an object into another namespace than it was handed over to. It is `review` for a new object that gets none.",
        "Run `tf2kcc migrate`, or state the namespace in the manifest or in the kustomization that you have edited.";
    STALE_SETUP = "stale-setup", Review,
        "A file in `setup/` no longer has the folders, the order, the handovers or the namespaces of the folder.",
        "Write it again with `tf2kcc plan`.";
    HELD_BACK = "held-back", Review,
        "`handover --no-apply` has held the object back, and moved it out of `manifests/`.",
        "Run `tf2kcc handover` again. It says what is wrong, and brings the object back once nothing is.";
    UNREADABLE_MANIFEST = "unreadable-manifest", Blocked,
        "A file in the folder is not valid YAML or JSON.",
        "Correct the file, or move it out of the folder.";
    EDITED = "edited", Note,
        "The file is not as tf2kcc wrote it, so it is verified and kept.",
        "Delete it to have it written again.";
    HELD_WITH = "held-with", Review,
        "The resource shares an object with another that is held back.",
        "Correct or accept that one's findings.";
}
