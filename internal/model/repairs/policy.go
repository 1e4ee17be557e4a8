package repairs

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
)

// Mode says who approves a group's repairs.
type Mode string

// The modes.
const (
	ByApproval Mode = "approval"
	AtOnce     Mode = "automatic"
	// AfterWait approves once nobody has objected for WaitMinutes.
	AfterWait Mode = "wait"
)

var repairModeTitles = map[Mode]string{
	ByApproval: "Approval required",
	AtOnce:     "Automatic",
	AfterWait:  "Automatic after a wait",
}

// Title names the mode for people. It is empty for a mode that is inherited.
func (m Mode) Title() string { return repairModeTitles[m] }

// Bound is a count of members, or a share of a group such as "40%".
type Bound string

var boundPattern = regexp.MustCompile(`^(?:(\d{1,6})|(\d{1,3}(?:\.\d{1,2})?)%)$`)

// Of turns the limit into a count for a group of that size. A share rounds down, but not
// below one, so that a small group can still be repaired.
func (l Bound) Of(size int) (count int, isValid bool) {
	parts := boundPattern.FindStringSubmatch(string(l))
	if parts == nil {
		return 0, false
	}
	if count, err := strconv.Atoi(parts[1]); err == nil {
		return count, true
	}
	share, _ := strconv.ParseFloat(parts[2], 64) // the pattern has checked it
	const roundingError = 1e-6
	return max(1, int(share*float64(size)/100+roundingError)), share > 0 && share <= 100
}

const (
	maxMinutes  = 7 * 24 * 60
	maxAttempts = 100
)

// Policy is what is set for a team, a cluster or a group. A part left at zero is inherited.
type Policy struct {
	Mode        Mode `json:"mode,omitempty"`
	WaitMinutes int  `json:"waitMinutes,omitempty"`
	// MaxInFlight bounds the repairs in progress in a group. Above MaxUnhealthy, all of its repairs are held.
	MaxInFlight  Bound `json:"maxInFlight,omitempty"`
	MaxUnhealthy Bound `json:"maxUnhealthy,omitempty"`
	MaxAttempts  int   `json:"maxAttempts,omitempty"`
	// ApprovalMinutes is how long an approval or an override may go unused.
	ApprovalMinutes int `json:"approvalMinutes,omitempty"`
}

// DefaultPolicy holds wherever nothing else is set.
var DefaultPolicy = Policy{
	Mode: ByApproval, WaitMinutes: 30, MaxInFlight: "1", MaxUnhealthy: "40%", MaxAttempts: 3, ApprovalMinutes: 120,
}

// Over fills what the policy leaves open from a wider one.
func (p Policy) Over(wider Policy) Policy {
	return Policy{
		Mode:            cmp.Or(p.Mode, wider.Mode),
		WaitMinutes:     cmp.Or(p.WaitMinutes, wider.WaitMinutes),
		MaxInFlight:     cmp.Or(p.MaxInFlight, wider.MaxInFlight),
		MaxUnhealthy:    cmp.Or(p.MaxUnhealthy, wider.MaxUnhealthy),
		MaxAttempts:     cmp.Or(p.MaxAttempts, wider.MaxAttempts),
		ApprovalMinutes: cmp.Or(p.ApprovalMinutes, wider.ApprovalMinutes),
	}
}

// Clean accepts the policy however it was typed, or says what is wrong with it.
func (p Policy) Clean() (Policy, error) {
	p.Mode = Mode(strings.ToLower(strings.TrimSpace(string(p.Mode))))
	switch p.Mode {
	case "", ByApproval, AtOnce, AfterWait:
	default:
		return p, apperr.Invalidf("/mode", "The mode must be %s, %s or %s.", ByApproval, AtOnce, AfterWait)
	}
	err := cmp.Or(
		checkRange("/waitMinutes", p.WaitMinutes, maxMinutes),
		p.MaxInFlight.clean("/maxInFlight"),
		p.MaxUnhealthy.clean("/maxUnhealthy"),
		checkRange("/maxAttempts", p.MaxAttempts, maxAttempts),
		checkRange("/approvalMinutes", p.ApprovalMinutes, maxMinutes))
	return p, err
}

func (l *Bound) clean(path string) error {
	number, isShare := strings.CutSuffix(strings.TrimSpace(string(*l)), "%")
	*l = Bound(strings.TrimSpace(number))
	if isShare {
		*l += "%"
	}
	if count, isValid := l.Of(1); *l != "" && (!isValid || count == 0) {
		return apperr.Invalidf(path,
			"Give a count from 1, such as 2, or a percentage up to 100%%, such as 40%%. To stop all repairs, pause them.")
	}
	return nil
}

func checkRange(path string, value, most int) error {
	if value < 0 || value > most {
		return apperr.Invalidf(path, "Give a whole number from 1 to %d.", most)
	}
	return nil
}

// PolicyTarget is a team, one of its clusters, or one of that cluster's groups.
type PolicyTarget struct {
	Team    string `json:"team"`
	Cluster string `json:"cluster,omitempty"`
	Group   string `json:"group,omitempty"`
}

// Covers reports whether what is set for the target applies to another: itself, or a part of it.
func (t PolicyTarget) Covers(other PolicyTarget) bool {
	return t.Team == other.Team && (t.Cluster == "" || t.Cluster == other.Cluster) && (t.Group == "" || t.Group == other.Group)
}

// Setting is the policy and the pause of one target.
type Setting struct {
	PolicyTarget
	// Title names the target for people.
	Title  string `json:"title"`
	Policy Policy `json:"policy"`
	Pause  *Pause `json:"pause,omitempty"`
}

// Pause holds every repair of a target.
type Pause struct {
	By     auth.Actor `json:"by"`
	Reason string     `json:"reason"`
	Since  time.Time  `json:"since"`
}

// Settings is what a team has set, the wider before the narrower.
type Settings []Setting

// For returns the policy in force at the target, and the widest setting that pauses it, if any does.
func (all Settings) For(target PolicyTarget) (policy Policy, paused *Setting) {
	policy = DefaultPolicy
	for i, s := range all {
		if !s.Covers(target) {
			continue
		}
		policy = s.Policy.Over(policy)
		if s.Pause != nil && paused == nil {
			paused = &all[i]
		}
	}
	return policy, paused
}
