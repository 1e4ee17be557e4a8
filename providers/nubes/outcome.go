package nubes

import (
	"net/http"
	"strconv"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

// outcome says what an error from a step means. Only a 4xx proves that Nubes did not act.
func (e execution) outcome(err error) error {
	answer := rest.ErrorOf(err)
	switch {
	case !answer.Rejected:
		e.countFault(err)
		return err
	case answer.Throttled, answer.Status == http.StatusUnauthorized, answer.Status == http.StatusFailedDependency:
		return e.later(err)
	case errorSays(err, "concurrent operations", "missing dependency", "orchestrator communication error"):
		return e.later(err)
	}
	return e.refused("%s", answer.Message)
}

func (e execution) faults() int { return scalar(e.Run.Learned[learnedFaults]).integer() }

// countFault counts the server's own faults, which tend to last, but not the gateway's.
func (e execution) countFault(err error) {
	if rest.StatusOf(err) == http.StatusInternalServerError {
		e.Run.Learned[learnedFaults] = strconv.Itoa(e.faults() + 1)
		e.Run.Learned[learnedFault] = err.Error()
	}
}

func (e execution) retryInterval() time.Duration { return e.PollInterval() / 6 }

func (e execution) later(err error) error {
	wait := max(e.retryInterval(), rest.ErrorOf(err).RetryAfter)
	return providers.Later(wait, "Waiting to try again. %v", err)
}

func (e execution) refused(format string, args ...any) error {
	if e.Run.CreatedUID != "" {
		format += leftBehind
	}
	return providers.Refused(format, args...)
}

const leftBehind = " (The instance's record stays in Nubes and holds the name: finish creating it from its page, or remove it in Nubes.)"
