package export

import (
	"cmp"
	"context"
	"strings"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/views"
)

// operationRow is an operation with what anyone who may see it may read of its changes.
type operationRow struct {
	ops.Operation
	changes []string
}

var operationColumns = []column[operationRow]{
	{"id", func(op operationRow) string { return op.ID }},
	{"created", func(op operationRow) string { return timeCell(op.Created) }},
	{"ended", func(op operationRow) string { return timeCell(op.Ended) }},
	{"state", func(op operationRow) string { return string(op.State) }},
	{"title", func(op operationRow) string { return op.Title }},
	{"cluster", func(op operationRow) string { return op.ClusterName }},
	{"team", func(op operationRow) string { return op.Team }},
	{"connection", func(op operationRow) string { return op.Connection }},
	{"requester", func(op operationRow) string { return views.Requester(op.Operation) }},
	{"note", func(op operationRow) string { return op.Note }},
	{"decisions", func(op operationRow) string { return describeDecisions(op.Decisions) }},
	{"changes", func(op operationRow) string { return strings.Join(op.changes, "\n") }},
	{"result", func(op operationRow) string { return op.Progress.Message }},
}

func describeDecisions(decisions []ops.Decision) string {
	lines := make([]string, len(decisions))
	for i, d := range decisions {
		lines[i] = strings.TrimSuffix(views.Verdict(d)+": "+d.Reason, ": ")
	}
	return strings.Join(lines, "\n")
}

// Operations exports the operations, with their decisions and changes.
func (f Files) Operations(ctx context.Context, caller auth.Caller, filter filters.Operations) (File, error) {
	return csvFile("operations", operationColumns, func(paging lists.Paging) (lists.Page[operationRow], error) {
		filter.Paging = paging
		listed, err := f.Store.Operations(ctx, caller.Scope, filter)
		if err != nil {
			return lists.Page[operationRow]{}, err
		}
		changes, err := f.Store.ChangesOf(ctx, listed.Items)
		page := lists.Page[operationRow]{Next: listed.Next}
		for _, op := range listed.Items {
			row := operationRow{Operation: op}
			for _, change := range changes[op.ID] {
				before := cmp.Or(change.Before, "not set")
				after := cmp.Or(change.After, "not set")
				row.changes = append(row.changes, change.Label+": "+before+" → "+after)
			}
			page.Items = append(page.Items, row)
		}
		return page, err
	})
}
