package edit

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
	"example.com/watchbill/providers/kube/diff"
)

// ErrInvalid says that the reasons for a refusal are on the form.
var ErrInvalid = apperr.Errorf(apperr.Invalid, "Some values need another look.")

// refusal puts the causes of a failed dry run beside their fields.
func (e *Editor) refusal(err error, sent jsondoc.Object) error {
	status, answered := errors.AsType[*kube.StatusError](err)
	if !answered {
		return err
	}
	denied := strings.Contains(status.Message, "denied")
	switch {
	case status.Code == http.StatusConflict && e.Creating():
		e.Fail(jsondoc.Keys("metadata.name"), "This name is taken in %s.", e.Meta.Namespace)
	case status.Code == http.StatusNotFound && e.Creating():
		e.Fail(jsondoc.Keys("metadata.namespace"), "There is no such namespace.")
	case status.Code == http.StatusNotFound:
		return connection.ErrClusterGone
	case status.Code == http.StatusConflict || kube.IsTestFailed(err) && !denied:
		return apperr.Errorf(apperr.Unavailable, "The cluster changed just now. Try again.")
	case status.Code == http.StatusUnprocessableEntity && len(status.Details.Causes) > 0:
		for _, cause := range status.Details.Causes {
			e.failWith(cause, sent)
		}
	case status.Code == http.StatusBadRequest || status.Code < http.StatusInternalServerError && denied:
		e.form.Fail("The %s refuses this: %s", e.conn.Product.Server, e.scrub(status.Message))
	default:
		return e.conn.Product.Explain(err)
	}
	return ErrInvalid
}

func (e *Editor) failWith(cause kube.Cause, sent jsondoc.Object) {
	message := english.UpperFirst(e.scrub(withoutEcho(cause.Message)))
	if field, exact := e.fieldAt(diff.ParsePath(cause.Field, sent)); exact {
		field.Fail("%s", message)
	} else {
		field.Fail("%s: %s", cause.Field, message)
	}
}

// scrub masks the typed passwords in the server's words.
func (e *Editor) scrub(message string) string {
	for _, password := range e.TypedPasswords() {
		message = strings.ReplaceAll(message, password, form.Mask)
	}
	return message
}

// withoutEcho drops the value that Kubernetes repeats before its reason: it is in the field, and may hold a password.
func withoutEcho(message string) string {
	message = echo.ReplaceAllString(message, "")
	return strings.TrimSuffix(strings.TrimPrefix(message, "Forbidden: "), ".") + "."
}

var echo = regexp.MustCompile(`^(Invalid|Unsupported) value: ("(\\.|[^"\\])*"|\{.*\}|\[.*\]|[^:]*): `)
