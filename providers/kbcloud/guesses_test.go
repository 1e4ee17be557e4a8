package kbcloud_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/faults"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

func TestARestoreToAnotherMomentDoesNotSucceed(t *testing.T) {
	t.Parallel()
	point := time.Now().UTC().Add(-3 * time.Hour).Truncate(time.Minute)
	for reported, want := range map[string]ops.State{
		point.In(time.FixedZone("", 8*3600)).Format(time.RFC3339): ops.StateSucceeded,
		point.Add(-8 * time.Hour).Format(time.RFC3339):            ops.StateUnknown,
		"": ops.StateUnknown,
	} {
		c := rewriting(t, "/earlier/restore", func(answer values) {
			records, _ := answer["items"].([]any)
			for _, record := range records {
				record.(values)["restoreTime"] = reported
			}
		})
		archive := upstream[listed](c, "/backups?backupType=Continuous&clusterName="+mysql).Items[0].ID
		asked := values{"name": "earlier", "backupId": archive, "restoreTimeStr": point.Format(time.RFC3339)}
		ends(t, c.Finish(c.Plan(pt.Ask{Name: "restore", Cluster: mysql, Values: asked})), want, "")
	}
}

func TestADatabaseThatWasMadeOtherwiseDoesNotSucceed(t *testing.T) {
	t.Parallel()
	for message, edit := range map[string]func(db values){
		"network mode":       func(db values) { db["networkMode"] = "NodePort" },
		"project":            func(db values) { db["project"] = pt.Other },
		"backup retention":   func(db values) { db["backup"] = values{"retentionPolicy": "WipeOut"} },
		"parameter template": func(db values) { db["paramTpls"] = []values{{"component": "mysql", "paramTplName": "other"}} },
	} {
		c := rewritingWhere(t, func(path string) bool { return strings.HasSuffix(path, "/clusters/shop") }, edit)
		ends(t, c.Finish(c.Plan(tuned)), ops.StateUnknown, message)
	}
}

func TestAPrimaryIsKnownByItsRoleWhateverTheEnginesOrder(t *testing.T) {
	t.Parallel()
	c := rewriting(t, "/engineOptions", func(answer values) {
		engines, _ := answer["items"].([]any)
		for _, engine := range engines {
			roles, _ := engine.(values)["components"].([]any)[0].(values)["roleOrder"].([]any)
			slices.Reverse(roles)
		}
	})
	refused(c, pt.Ask{Name: "promote", Cluster: postgres, Group: "postgresql", Member: postgres + "-postgresql-0"}, "", "primary already")
}

func TestASwitchoverBetweenUnfamiliarRolesEndsUnknown(t *testing.T) {
	t.Parallel()
	c := open(t, sim.Options{})
	editEngine(c, "postgresql", `"primary"`, `"alpha"`, `"secondary"`, `"beta"`)
	plan := c.Plan(pt.Ask{Name: "promote", Cluster: postgres, Group: "postgresql", Member: postgres + "-postgresql-1"})
	ends(t, c.Finish(plan), ops.StateUnknown, "now has the role alpha")
}

func TestASwitchoverThatPromotesAnotherDoesNotSucceed(t *testing.T) {
	t.Parallel()
	s := populated(t, sim.Options{}, 10)
	c := pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/promote") {
			other := strings.NewReader(`{"componentName":"postgresql","instanceName":"` + postgres + `-postgresql-2"}`)
			r.Body = io.NopCloser(other)
		}
		s.ServeHTTP(w, r)
	}))
	plan := c.Plan(pt.Ask{Name: "promote", Cluster: postgres, Group: "postgresql", Member: postgres + "-postgresql-1"})
	ends(t, c.Finish(plan), ops.StateFailed, "to become the primary")
}

func TestRelease21TakesNoInstanceOffline(t *testing.T) {
	t.Parallel()
	c := open(t, sim.Options{Release: sim.Release21})
	refused(c, pt.Ask{Name: "offline", Cluster: mysql, Group: "mysql/core", Member: mysql + "-mysql-core-1"}, "", "release 2.2")
	refused(c, pt.Ask{Name: "online", Cluster: mysql, Group: "mysql/core"}, "", "release 2.2")
}

func TestAServerWithoutTasksSaysWhichReleaseIsNeeded(t *testing.T) {
	t.Parallel()
	c := open(t, sim.Options{})
	vendor(c).Inject(faults.Fault{Path: "/tasks", Status: http.StatusNotFound})
	awaitState(c, fleet.Down, "release 2.1")
	progress := c.Start(c.Plan(pt.Ask{Name: "restart", Cluster: redis})).Advance()
	if progress.State != ops.StateFailed || len(vendor(c).Received()) > 0 {
		t.Errorf("the operation is %+v", progress)
	}
}
