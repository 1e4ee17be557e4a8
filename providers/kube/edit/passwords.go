package edit

import (
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
)

// spareConcealed fits a patch that was made without the stored passwords to the
// object that has them: it cannot test them, and must not overwrite them unasked.
func (e *Editor) spareConcealed(patch []kube.PatchOp) ([]kube.PatchOp, error) {
	holdsOne := func(pointer string) bool {
		return slices.ContainsFunc(e.Concealed, func(concealed string) bool { return strings.HasPrefix(concealed+"/", pointer+"/") })
	}
	patch = slices.DeleteFunc(patch, func(op kube.PatchOp) bool { return op.Op == "test" && holdsOne(op.Path) })
	for _, op := range patch {
		if op.Op != "remove" && holdsOne(op.Path) && !slices.Contains(e.Concealed, op.Path) {
			return nil, apperr.Errorf(apperr.Invalid,
				"This would rewrite %s, and lose the password stored in it. Change that list with kubectl.", op.Path)
		}
	}
	return patch, nil
}

// TypedPasswords lists the secrets that were typed into the form.
func (e *Editor) TypedPasswords() (typed []string) {
	e.form.Walk(func(f *form.Field) bool {
		if f.Type == form.Secret && f.IsSet() {
			typed = append(typed, f.Text())
		}
		return true
	})
	return typed
}

// masked copies a JSON value with each of the secrets replaced.
func masked(value any, secrets []string) any {
	switch value := value.(type) {
	case string:
		if slices.Contains(secrets, value) {
			return form.Mask
		}
	case jsondoc.Object:
		copied := jsondoc.Object{}
		for key, part := range value {
			copied[key] = masked(part, secrets)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, part := range value {
			copied[i] = masked(part, secrets)
		}
		return copied
	}
	return value
}
