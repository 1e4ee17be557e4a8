package pages

import (
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/views"
)

// teamToBreak picks the first team in which the scope does more than look.
func (h repairList) teamToBreak(scope auth.Scope) string {
	for _, team := range h.Owners.Teams(scope) {
		if scope.Can(auth.Change, team.Name) || scope.Can(auth.DecideRepairs, team.Name) {
			return team.Name
		}
	}
	return ""
}

func (h repairList) breakMember(c echo.Context) error {
	team := h.teamToBreak(handlers.Caller(c).Scope)
	if team == "" {
		return apperr.Errorf(apperr.Forbidden, "Your role only looks, so it cannot break anything.")
	}
	said, err := h.Break(team, c.FormValue("what") == "zone")
	if err != nil {
		return err
	}
	handlers.Flash(c, strings.TrimSpace(said)+" Its health check will notice in a moment.")
	return handlers.Redirect(c, views.RepairsPath)
}
