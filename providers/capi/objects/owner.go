package objects

import (
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/kube"
)

// ControllerOf finds the owner that controls an object. It is zero if there is none.
func ControllerOf(meta kube.Metadata) kube.OwnerReference {
	for _, owner := range meta.OwnerReferences {
		if owner.Controller {
			return owner
		}
	}
	return kube.OwnerReference{}
}

// OutsideOwner names the first controller of the objects that is not Cluster API's own, or is "".
// Such an owner generates what it controls, as Rancher does.
func OutsideOwner(metas ...kube.Metadata) string {
	for _, meta := range metas {
		owner := ControllerOf(meta)
		group, _, _ := strings.Cut(owner.APIVersion, "/")
		if owner.Controller && group != APIGroup {
			return owner.Kind + " " + owner.Name + " (" + group + ")"
		}
	}
	return ""
}

// OwnerWarnings says that a change to the objects may not last, if an outside owner controls any.
func OwnerWarnings(metas ...kube.Metadata) []fleet.Consequence {
	owner := OutsideOwner(metas...)
	if owner == "" {
		return nil
	}
	return []fleet.Consequence{
		fleet.Warning.Says("The %s controls this, and may undo the change or create again what is deleted. Make the change there.", owner),
	}
}
