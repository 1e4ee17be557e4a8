package pages

import (
	"fmt"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/service/repair"
	"example.com/watchbill/views"
)

// refusedRepairs says why each of several repairs was not decided.
type refusedRepairs []string

func (h repairList) decideAll(c echo.Context) error {
	ctx, verb := c.Request().Context(), repair.Verb(c.FormValue("decision"))
	ids := c.Request().PostForm["repair"]
	queue, hasRows := queueLeft(c)
	if !hasRows {
		queue = views.Address(queue, rowsParam, strings.Join(ids[:min(len(ids), mostRows)], "."))
	}
	var acts []repair.Act
	for _, id := range ids {
		acts = append(acts, repair.Act{Repair: id, Verb: verb, Reason: c.FormValue("reason"), Revision: c.FormValue("revision-" + id)})
	}
	results, err := h.Repair.DecideAll(ctx, handlers.Caller(c), acts)
	if err != nil {
		return handlers.Refuse(c, queue, err)
	}
	var refused refusedRepairs
	for i, result := range results {
		if result.Err == nil {
			continue
		}
		if apperr.CodeOf(result.Err) == apperr.Internal {
			handlers.LogFailure(ctx, "deciding on a repair", result.Err)
		}
		found, _ := h.Store.Repair(ctx, handlers.Caller(c).Scope, acts[i].Repair) // the reason stands without a name
		refused = append(refused, strings.TrimPrefix(found.MemberName+": "+handlers.ProblemOf(result.Err).Detail, ": "))
	}
	if len(refused) == 0 {
		handlers.Flash(c, fmt.Sprintf(repairDone[verb], english.Count(len(acts), "member")))
		return handlers.Redirect(c, queue)
	}
	refusal := apperr.Errorf(apperr.Conflict, "Decided %d of %s. Not decided:", len(acts)-len(refused), english.Count(len(acts), "repair"))
	result, err := handlers.RefusedResult(c, refusal)
	if err != nil {
		return err
	}
	result.Value = refused
	return handlers.Show(c, queue, result)
}
