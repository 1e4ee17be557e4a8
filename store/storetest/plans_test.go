package storetest

import "testing"

func TestOnlyUnexplainedScansOfGrowingTablesAreRefused(t *testing.T) {
	planner := newPlanner(t, Open(t).Dir())
	defer planner.Close()
	for statement, isRefused := range map[string]bool{
		`SELECT id FROM operations WHERE attention`:                     true,
		`SELECT id FROM clusters c WHERE phase = 'x' ORDER BY created`:  true,
		`SELECT id FROM audit ORDER BY summary LIMIT 5`:                 true,
		`SELECT docid FROM operation_words WHERE words LIKE 'x%'`:       true,
		`DELETE FROM records WHERE written < 5`:                         true,
		`SELECT id FROM operations /* scans: rarely */ WHERE attention`: false,
		`SELECT id FROM operations WHERE cluster_id = 'x'`:              false,
		`SELECT id FROM clusters ORDER BY created LIMIT 5`:              false,
		`SELECT docid FROM operation_words WHERE words MATCH 'x'`:       false,
		`SELECT count(*) FROM repairs WHERE ended = 0 AND waits`:        false,
		`SELECT sum(count) FROM tallies`:                                false,
	} {
		if scans, err := planner.scans(statement); err != nil || len(scans) > 0 != isRefused {
			t.Errorf("%s: %v, %v", statement, scans, err)
		}
	}
}
