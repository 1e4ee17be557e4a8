package apiserver

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Selection is what a list or watch asks for. Of label selectors it knows "key" and "key=value".
type Selection struct {
	Namespace string
	Labels    map[string]string
	present   []string
}

func (c Call) selection() (Selection, error) {
	chosen := Selection{Namespace: c.Namespace, Labels: map[string]string{}}
	selector := c.FormValue("labelSelector")
	if strings.ContainsAny(selector, "!() ") || c.FormValue("fieldSelector") != "" {
		return chosen, BadRequest("the simulator does not know this selector")
	}
	for term := range strings.SplitSeq(selector, ",") {
		if key, value, compares := strings.Cut(term, "="); compares {
			chosen.Labels[key] = value
		}
		if key, _, _ := strings.Cut(term, "="); key != "" {
			chosen.present = append(chosen.present, key)
		}
	}
	return chosen, nil
}

// Matches reports whether the selection asks for the object.
func (s Selection) Matches(meta Metadata) bool {
	return (s.Namespace == "" || s.Namespace == meta.Namespace) && !slices.ContainsFunc(s.present, func(key string) bool {
		value, has := meta.Labels[key]
		wanted, compares := s.Labels[key]
		return !has || compares && value != wanted
	})
}

// list shows the present on later pages, not a snapshot, which a watch from the first page's version makes up for.
func (s *Server[S]) list(c Call) ([]byte, error) {
	chosen, err := c.selection()
	if err != nil {
		return nil, err
	}
	s.RLock()
	defer s.RUnlock()
	limit, _ := strconv.Atoi(c.FormValue("limit"))
	version, from, isContinued := strings.Cut(c.FormValue("continue"), ":")
	if isContinued {
		first, err := strconv.ParseUint(version, 10, 64)
		if err != nil || c.FormValue("resourceVersion") != "" {
			return nil, BadRequest("the continue token is not valid, or comes with a resource version")
		}
		if s.hasForgotten(first) {
			return nil, Refuse(http.StatusGone, "Expired", "the continue token is too old to give a consistent list")
		}
	} else {
		version = strconv.FormatUint(*s.version, 10)
	}
	items, next := s.backend.List(c.Kind, chosen, from, limit)
	if items == nil {
		items = []Object[S]{}
	}
	if next != "" {
		next = version + ":" + next
	}
	return encode(fields{
		"apiVersion": c.Kind.APIVersion(), "kind": c.Kind.Name + "List",
		"metadata": fields{"resourceVersion": version, "continue": next}, "items": items,
	}), nil
}
