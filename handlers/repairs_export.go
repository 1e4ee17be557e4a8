package handlers

import (
	"cmp"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
)

func repairFilter(query url.Values, paging lists.Paging) filters.Repairs {
	return filters.Repairs{
		Team: query.Get("team"), Provider: query.Get("provider"), Cluster: query.Get("cluster"), Incident: query.Get("incident"),
		State: cmp.Or(query.Get("state"), filters.AnyOpen), Paging: paging,
	}
}

func coverageFilter(query url.Values, paging lists.Paging) filters.Coverage {
	return filters.Coverage{Team: query.Get("team"), Cluster: query.Get("cluster"), Mode: query.Get("mode"), Paging: paging}
}

var repairColumns = []Column[repairs.Repair]{
	{"id", func(r repairs.Repair) string { return r.ID }},
	{"state", func(r repairs.Repair) string { return string(r.State) }},
	{"team", func(r repairs.Repair) string { return r.Team }},
	{"cluster", func(r repairs.Repair) string { return r.ClusterName }},
	{"group", func(r repairs.Repair) string { return r.GroupName }},
	{"member", func(r repairs.Repair) string { return r.MemberName }},
	{"zone", func(r repairs.Repair) string { return r.Zone }},
	{"problem", func(r repairs.Repair) string { return r.Summary }},
	{"since", func(r repairs.Repair) string { return ExportTime(r.Since) }},
	{"decided by", func(r repairs.Repair) string { return cmp.Or(r.Decision, &ops.Decision{}).By.Name }},
	{"remedy", func(r repairs.Repair) string { return r.Remedy }},
	{"outcome", func(r repairs.Repair) string { return r.Outcome }},
	{"ended", func(r repairs.Repair) string { return ExportTime(r.Ended) }},
}

var coverageColumns = []Column[repairs.Coverage]{
	{"team", func(c repairs.Coverage) string { return c.Team }},
	{"cluster", func(c repairs.Coverage) string { return c.ClusterName }},
	{"group", func(c repairs.Coverage) string { return c.GroupName }},
	{"mode", func(c repairs.Coverage) string { return string(c.Mode) }},
	{"problem", func(c repairs.Coverage) string { return c.Problem }},
	{"gate lost", func(c repairs.Coverage) string { return ExportTime(c.Ungated) }},
}

func (h Repairs) export(c echo.Context) error {
	return ExportCSV(c, "repairs", repairColumns, func(paging lists.Paging) (lists.Page[repairs.Repair], error) {
		return h.Store.Repairs(c.Request().Context(), Caller(c).Scope, repairFilter(c.QueryParams(), paging))
	})
}

func (h Repairs) exportCoverage(c echo.Context) error {
	return ExportCSV(c, "coverage", coverageColumns, func(paging lists.Paging) (lists.Page[repairs.Coverage], error) {
		return h.Store.Coverage(c.Request().Context(), Caller(c).Scope, coverageFilter(c.QueryParams(), paging))
	})
}
