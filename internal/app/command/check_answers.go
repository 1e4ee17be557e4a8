package command

import (
	"fmt"
	"io"
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/providers/sample"
)

// printAnswers says how the provider's answers differ from what its adapter expects, and returns how many calls do.
func printAnswers(out io.Writer, results []sample.Result) (failed int) {
	passed := 0
	var notes []string
	titlesByNote := map[string][]string{}
	for _, result := range results {
		if len(result.Differences)+len(result.Unseen) == 0 {
			passed++
		}
		if len(result.Differences) > 0 {
			failed++
			fmt.Fprintf(out, "  FAILED %s\n", strings.TrimSpace(result.Title+": "+result.Call))
		}
		for _, difference := range result.Differences {
			fmt.Fprintf(out, "         %s\n", strings.TrimSpace(difference.Problem+" "+difference.Detail))
		}
		if note := strings.Join(result.Unseen, " "); note != "" {
			if titlesByNote[note] == nil {
				notes = append(notes, note)
			}
			titlesByNote[note] = append(titlesByNote[note], result.Title)
		}
	}
	if passed > 0 {
		fmt.Fprintf(out, "  ok     The answers to %d of %s are as expected\n", passed, english.Count(len(results), "call"))
	}
	for _, note := range notes {
		fmt.Fprintf(out, "  unseen %s: %s\n", strings.Join(titlesByNote[note], ", "), note)
	}
	return failed
}
