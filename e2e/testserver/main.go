// Testserver is watchbill with a clock and a pace that tests choose. It is never shipped.
// Its own flags come before the command:
//
//	testserver -poll=200ms -budget-period=1s serve --data DIR
package main

import (
	"flag"

	"example.com/watchbill/internal/app/command"
	"example.com/watchbill/internal/testkit/clockfile"
)

func main() {
	var options command.Options
	flag.DurationVar(&options.Poll, "poll", 0, "replace every interval between polls")
	flag.DurationVar(&options.BudgetScale.Period, "budget-period", 0, "replace the minute of each call budget")
	flag.IntVar(&options.BudgetScale.Divisor, "budget-divisor", 0, "divide each call budget")
	flag.Func("clock-file", "shift the store's clock by the duration in this file", func(path string) error {
		options.Now = clockfile.Clock(path)
		return nil
	})
	flag.Parse()
	command.Main(flag.Args(), options)
}
