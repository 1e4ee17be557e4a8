package nubes

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

const (
	// giveUpAfter ends the wait for a job, since one that dies unreported stays pending for ever.
	giveUpAfter = 6 * time.Hour
	// maxLagPolls is how long the records may lag behind a job's own word.
	maxLagPolls = 4
	maxStages   = 100
)

func (e execution) Follow(ctx context.Context) (ops.Progress, error) {
	return e.EndIfStalled(e.follow(e.redacting(ctx)))
}

func (e execution) follow(ctx context.Context) (ops.Progress, error) {
	j, err := e.api.job(ctx, e.draftUID())
	progress := ops.Progress{Stages: e.stages(j)}
	var missing shortfall
	// A delete is confirmed on the instance alone: its job can fail although it worked.
	isRunning := err == nil && j.wasSent() && !j.DtFinish.isSet() && !j.wasRefused()
	if err == nil && j.IsSuccessful.isTrue() && j.DtFinish.isSet() || e.goal.Operation == opDelete && !isRunning {
		var readErr error
		missing, readErr = e.missing(ctx)
		if readErr != nil {
			return progress, readErr
		}
		if missing.text == "" {
			e.Refresh(e.instanceUID())
			progress.State = ops.StateSucceeded
			return progress, nil
		}
	}
	if err != nil {
		return progress, err
	}
	progress.State, progress.Message = e.judge(j, missing)
	if progress.State == ops.StateFailed && j.IsSuccessful.isTrue() {
		progress.Message += e.laterJobNote(ctx)
	}
	if progress.State != ops.StateRunning {
		e.Refresh(e.instanceUID())
	}
	return progress, nil
}

// judge gives the state of a job whose asked state has not been reached; missing says in what way.
func (e execution) judge(j job, missing shortfall) (ops.State, string) {
	leftover := ""
	if e.goal.Operation == opCreate {
		leftover = leftBehind
	}
	switch {
	case j.DtFinish.isSet() && j.IsSuccessful.isSet() && !j.IsSuccessful.isTrue():
		return ops.StateFailed, "Nubes reports a failure: " + cmp.Or(e.jobText(j.ErrorLog), "it gives no reason.") + leftover
	case j.wasRefused():
		result := redact(j.SubmitResult.text())
		return ops.StateFailed, fmt.Sprintf("Nubes could not start the job (its scheduler answered %s).%s", result, leftover)
	case j.wasSent() && !j.DtFinish.isSet():
		delete(e.Run.Learned, learnedUnconfirmed)
		if time.Since(e.Run.SentAt) > giveUpAfter {
			return ops.StateUnknown, fmt.Sprintf(
				"Nubes has reported no end after %.0f hours. The job may have died; look at the instance in Nubes.", giveUpAfter.Hours())
		}
		if len(j.Stages) == 0 {
			return ops.StateRunning, "Waiting for Nubes to start the job."
		}
		return ops.StateRunning, "Nubes is at the stage “" + redact(j.Stages[len(j.Stages)-1].Stage.text()) + "”."
	case e.Lasted(learnedUnconfirmed, true) <= maxLagPolls*e.PollInterval():
		return ops.StateRunning, "Waiting for Nubes' records to show the outcome."
	case !j.wasSent():
		return ops.StateUnknown, "Nubes took the request to run, but still shows the operation as a draft. Nothing was sent again."
	case !j.IsSuccessful.isSet():
		return ops.StateUnknown, "Nubes ended the job without saying whether it succeeded."
	case missing.isInDoubt:
		return ops.StateUnknown, "Nubes reports success, but " + missing.text + ". Look at the instance in Nubes."
	}
	return ops.StateFailed, "Nubes reports success, but " + missing.text + "." + leftover
}

// laterJobNote is a sentence about the job that ran on the instance after this one, if Nubes shows one.
func (e execution) laterJobNote(ctx context.Context) string {
	// Only the listing names an instance's last job. The failure stands without it.
	rows, _ := e.api.instances(ctx, url.Values{"search": {e.Plan.ClusterName}})
	i := slices.IndexFunc(rows, func(row listed) bool { return row.UID == e.instanceUID() })
	if i < 0 || !rows[i].LastJob.isSet() || strings.EqualFold(rows[i].LastJob.text(), e.draftUID()) {
		return ""
	}
	other, err := e.api.job(ctx, rows[i].LastJob.text())
	if err != nil || !other.wasSent() {
		return ""
	}
	return fmt.Sprintf(" Something else changed it meanwhile: the operation %q, which %s ran.",
		other.Operation.text(), cmp.Or(other.UpdaterLogin.text(), "someone"))
}

// jobText is what a job printed. After the last step the request's secrets are no
// longer at hand to be masked, so for a request that had any, the text is withheld.
func (e execution) jobText(text scalar) string {
	if text.isSet() && slices.ContainsFunc(e.Plan.Steps, func(s ops.Step) bool { return s.Shown != nil }) {
		return "its message could hold a secret from the request, so read it in Nubes."
	}
	return redact(text.text())
}

func (e execution) stages(j job) (stages []display.TreeItem) {
	for _, stage := range j.Stages[:min(len(j.Stages), maxStages)] {
		item := display.TreeItem{Title: redact(stage.Stage.text()), Health: fleet.Changing, Since: stage.DtStart.time()}
		if stage.DtFinish.isSet() && stage.IsSuccessful.isTrue() {
			item.Health = fleet.Healthy
		} else if stage.DtFinish.isSet() {
			// A stage's text can hold anything that the job printed, so it is kept only where it explains a failure.
			item.Health = fleet.Failed
			item.Message = e.jobText(stage.StageMsg)
		}
		stages = append(stages, item)
	}
	return stages
}
