package handlers

import (
	"cmp"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
)

func repairFilter(query url.Values, paging fleet.Paging) fleet.RepairFilter {
	return fleet.RepairFilter{
		Team: query.Get("team"), Provider: query.Get("provider"), Cluster: query.Get("cluster"), Incident: query.Get("incident"),
		State: cmp.Or(query.Get("state"), fleet.AnyOpen), Paging: paging,
	}
}

func coverageFilter(query url.Values, paging fleet.Paging) fleet.CoverageFilter {
	return fleet.CoverageFilter{Team: query.Get("team"), Cluster: query.Get("cluster"), Mode: query.Get("mode"), Paging: paging}
}

var repairColumns = []Column[fleet.Repair]{
	{"id", func(r fleet.Repair) string { return r.ID }},
	{"state", func(r fleet.Repair) string { return string(r.State) }},
	{"team", func(r fleet.Repair) string { return r.Team }},
	{"cluster", func(r fleet.Repair) string { return r.ClusterName }},
	{"group", func(r fleet.Repair) string { return r.GroupName }},
	{"member", func(r fleet.Repair) string { return r.MemberName }},
	{"zone", func(r fleet.Repair) string { return r.Zone }},
	{"problem", func(r fleet.Repair) string { return r.Summary }},
	{"since", func(r fleet.Repair) string { return ExportTime(r.Since) }},
	{"decided by", func(r fleet.Repair) string { return cmp.Or(r.Decision, &fleet.Decision{}).By.Name }},
	{"remedy", func(r fleet.Repair) string { return r.Remedy }},
	{"outcome", func(r fleet.Repair) string { return r.Outcome }},
	{"ended", func(r fleet.Repair) string { return ExportTime(r.Ended) }},
}

var coverageColumns = []Column[fleet.Coverage]{
	{"team", func(c fleet.Coverage) string { return c.Team }},
	{"cluster", func(c fleet.Coverage) string { return c.ClusterName }},
	{"group", func(c fleet.Coverage) string { return c.GroupName }},
	{"mode", func(c fleet.Coverage) string { return string(c.Mode) }},
	{"problem", func(c fleet.Coverage) string { return c.Problem }},
	{"gate lost", func(c fleet.Coverage) string { return ExportTime(c.Ungated) }},
}

func (h Repairs) export(c echo.Context) error {
	return ExportCSV(c, "repairs", repairColumns, func(paging fleet.Paging) (fleet.Page[fleet.Repair], error) {
		return h.Store.Repairs(c.Request().Context(), Caller(c).Scope, repairFilter(c.QueryParams(), paging))
	})
}

func (h Repairs) exportCoverage(c echo.Context) error {
	return ExportCSV(c, "coverage", coverageColumns, func(paging fleet.Paging) (fleet.Page[fleet.Coverage], error) {
		return h.Store.Coverage(c.Request().Context(), Caller(c).Scope, coverageFilter(c.QueryParams(), paging))
	})
}
