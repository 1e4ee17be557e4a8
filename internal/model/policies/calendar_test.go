package policies_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/policies"
)

func nightly(zone, day, start, end string) policies.Calendar {
	return policies.Calendar{Zone: zone, WindowsOnly: true, Windows: []policies.Window{{Days: []string{day}, Start: start, End: end}}}
}

func TestNextOpening(t *testing.T) {
	freeze := policies.Calendar{Zone: "Asia/Tokyo", Freezes: []policies.Freeze{{From: "2027-01-01 00:00", Until: "2027-01-04T9:00"}}}
	for name, c := range map[string]struct {
		calendars []policies.Calendar
		now, want string
	}{
		"winter": {
			calendars: []policies.Calendar{nightly("Europe/Berlin", "Sunday", "02:00", "04:00")},
			now:       "2027-03-20 12:00",
			want:      "2027-03-21 01:00",
		},
		"summer": {
			calendars: []policies.Calendar{nightly("Europe/Berlin", "Sunday", "02:00", "04:00")},
			now:       "2027-04-03 12:00",
			want:      "2027-04-04 00:00",
		},
		"a start that is skipped": {
			calendars: []policies.Calendar{nightly("America/New_York", "Sunday", "2:30", "05:00")},
			now:       "2027-03-13 12:00",
			want:      "2027-03-14 07:30",
		},
		"a night an hour longer": {
			calendars: []policies.Calendar{nightly("Europe/Berlin", "Saturday", "22:00", "04:00")},
			now:       "2027-10-31 02:59",
			want:      "2027-10-31 02:59",
		},
		"just missed": {
			calendars: []policies.Calendar{nightly("Europe/Berlin", "Saturday", "22:00", "04:00")},
			now:       "2027-10-31 03:00",
			want:      "2027-11-06 21:00",
		},
		"another day there": {
			calendars: []policies.Calendar{nightly("Pacific/Auckland", "Monday", "01:00", "02:00")},
			now:       "2027-01-02 00:00",
			want:      "2027-01-03 12:00",
		},
		"a freeze": {
			calendars: []policies.Calendar{freeze},
			now:       "2027-01-02 00:00",
			want:      "2027-01-04 00:00",
		},
		"a window in a freeze": {
			calendars: []policies.Calendar{freeze, nightly("", "Sunday", "02:00", "04:00")},
			now:       "2027-01-02 00:00",
			want:      "2027-01-10 02:00",
		},
		"two rules": {
			calendars: []policies.Calendar{nightly("", "Sunday", "02:00", "04:00"), nightly("", "Sunday", "03:00", "06:00")},
			now:       "2027-01-02 00:00",
			want:      "2027-01-03 03:00",
		},
		"two that never meet": {
			calendars: []policies.Calendar{nightly("", "Sunday", "02:00", "04:00"), nightly("", "Monday", "02:00", "04:00")},
			now:       "2027-01-02 00:00",
			want:      "0001-01-01 00:00",
		},
	} {
		now, _ := time.Parse(policies.LocalLayout, c.now)
		opening := policies.NextOpening(c.calendars, now, false)
		if got := opening.At.UTC().Format(policies.LocalLayout); got != c.want || (opening.Why == "") != (c.now == c.want) {
			t.Errorf("%s: opens at %s UTC (%s), want %s", name, got, opening.Why, c.want)
		}
	}
}

func TestOpeningIsAlwaysWithinTheWindowOnTheWall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"}).Draw(t, "zone")
		calendar := nightly(zone, "Sunday", "00:30", "05:00")
		now := time.Unix(rapid.Int64Range(1_790_000_000, 1_860_000_000).Draw(t, "now"), 0)
		at := policies.NextOpening([]policies.Calendar{calendar}, now, true).At.In(calendar.Location())
		clock := at.Format(policies.ClockLayout)
		isWithinAWeek := !at.Before(now) && at.Sub(now) <= 7*24*time.Hour
		if !isWithinAWeek || at.Weekday() != time.Sunday || clock < "00:30" || clock >= "05:00" {
			t.Fatalf("from %v it opens at %v", now, at)
		}
	})
}
