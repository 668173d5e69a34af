//! Findings about edits.

crate::model::finding::codes! {
    IGNORED = "edit-ignored", Review,
        "The cluster takes the edit and reports `UpToDate`, and GCP keeps the old value.",
        "Make the edit that `diff` suggests, or change the value in GCP by other means.";
    REFUSED = "edit-refused", Blocked,
        "The CRD or the webhook rejects the object, so none of its edits takes effect.",
        "Undo the edit. To change an immutable field, add a new object and delete the old one.";
    FAILS = "edit-fails", Blocked,
        "The cluster takes the edit, and the object then stays `UpdateFailed`.",
        "Undo the edit. To change an immutable field, add a new object and delete the old one.";
    UNKNOWN = "edit-unknown", Note,
        "Neither the probes nor a rule say what the controller does with the edit.",
        "Look at the resource once the edit is synced.";
    ERASES = "erases-setting", Review,
        "The write that carries the edit erases a setting that the manifest cannot state.",
        "Set it again in GCP after the edit, or do without it.";
    MAY_ERASE = "may-erase-setting", Note,
        "The write that carries the edit replaces a block that can hold settings for which the kind has no field.",
        "See whether the resource has one of them.";
    SUBSTITUTES = "sends-default", Review,
        "The controller takes a zero or an empty value for no value, and sends its default instead.",
        "State another value.";
    RESTARTS = "restarts", Review,
        "The edit restarts the resource, or replaces its machines.",
        "Merge it at a time when that is acceptable.";
    NEW_REVISION = "new-revision", Note,
        "The edit deploys a new revision.",
        "Nothing, if you mean to deploy.";
    DELETES = "deletes-resource", Review,
        "The object goes without `deletion-policy: abandon`, so Config Connector deletes its resource.",
        "To keep the resource, put the file back, add the annotation `cnrm.cloud.google.com/deletion-policy: abandon`, and remove the file once that is synced.";
    ABANDONS = "abandons-resource", Note,
        "The object goes, and its resource stays in GCP with no owner.",
        "To delete the resource, put the file back, remove the annotation `cnrm.cloud.google.com/deletion-policy`, and remove the file once that is synced.";
    GRANT_STAYS = "grant-stays", Review,
        "The object is abandoned, so what it has granted stays in force, and nothing will revoke it.",
        "To revoke it, put the file back, remove the annotation `cnrm.cloud.google.com/deletion-policy`, and remove the file once that is synced.";
    UNPROTECTED = "no-longer-abandoned", Review,
        "From this edit on, deleting the object deletes its resource.",
        "Keep `deletion-policy: abandon`, unless this is the first step of a deletion.";
    DIRECTIVE = "destructive-directive", Review,
        "An annotation makes the deletion of the object destroy more than an empty resource.",
        "Remove the annotation, unless you mean that.";
    SECOND_RESOURCE = "second-resource", Review,
        "The edit makes the object name another cloud resource, which Config Connector then creates.",
        "Keep the old ID, parent and location. To rename only the object, state the old ID in `spec.resourceID`.";
    RENAMED = "renamed", Note,
        "An object goes, and a new one takes over its resource.",
        "Nothing.";
    TAKES_OVER = "takes-over", Blocked,
        "The object names a cloud resource that another object, or Terraform, manages already.",
        "Give it another `spec.resourceID`, or edit the object that has the resource.";
    ADOPTS = "adopts", Note,
        "The object is one that `tf2kcc migrate` wrote for an existing resource.",
        "Nothing. `tf2kcc migrate --check` compares it with that resource.";
    DANGLING = "dangling-reference", Review,
        "An object refers by name to one that goes, and will wait for it for ever.",
        "Refer to the resource with `external`, or remove the reference too.";
    UNSEEN_TARGET = "unseen-reference", Note,
        "A reference names an object that is not among these manifests.",
        "Check the name. The object waits until its target exists in the cluster.";
    SWITCHES_CONTROLLER = "switches-controller", Review,
        "The edit or the upgrade gives the object another controller, which may clear what the manifest omits.",
        "Try the object with `tf2kcc rehearse` first.";
    SIDE_EFFECT = "side-effect", Review,
        "In a rehearsal, the controller changed a field that the edit does not touch.",
        "State that field's present value in the manifest if the kind has it. Otherwise set it again in GCP after the edit.";
    DRIFT = "old-side-drifts", Note,
        "In a rehearsal, the manifest made the controller change the resource before the edit was applied.",
        "Find out who changed the resource in GCP. Config Connector undoes that whether or not this edit is merged.";
    EXISTS = "exists-already", Review,
        "In a rehearsal, a new object found its resource in GCP, and took it over.",
        "Give it another `spec.resourceID`, unless you mean to adopt that resource.";
    NOT_REHEARSED = "not-rehearsed", Note,
        "The rehearsal could not show what the controller does, so the prediction stands.",
        "Correct what the message names, and rehearse again.";
    UPGRADE_REFUSES = "upgrade-refuses", Blocked,
        "The new release refuses a manifest that the old one takes.",
        "Correct the manifest before the upgrade.";
    UPGRADE_DEFAULTS = "upgrade-defaults", Review,
        "The new release fills in a default for a field that the manifest omits.",
        "State the value that the resource has, before the upgrade.";
    UPGRADE_FREEZES = "upgrade-freezes", Note,
        "A field of the manifest becomes immutable in the new release.",
        "Make any change to it before the upgrade.";
}
