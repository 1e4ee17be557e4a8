package store

import (
	"context"
	"strings"
	"unicode/utf8"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
)

// indexOperation brings the word index in line with the operation, if it is not.
func (tx *Tx) indexOperation(ctx context.Context, op ops.Operation) error {
	own := words(fold(strings.Join([]string{op.Title, op.ClusterName, op.Requester.Name, op.Note}, " ")))
	tags := []string{op.ID, tag("team", op.Team), tag("provider", op.Provider), tag("state", op.State), tag("cluster_id", op.ClusterID)}
	changed, err := tx.main.exec(ctx, `
		REPLACE INTO operation_words (docid, words) SELECT n, ?2 FROM operations
		WHERE id = ?1 AND ?2 IS NOT (SELECT words FROM operation_words WHERE docid = n)`, op.ID, strings.Join(append(tags, own...), " "))
	if err != nil || changed == 0 {
		return err
	}
	return tx.main.run(ctx, `INSERT OR IGNORE INTO operation_vocabulary SELECT value FROM json_each(?)`, toJSON(own))
}

const (
	// shortestStart is the fewest letters that stand for the start of a word, rather than for a whole one.
	shortestStart = 3
	// maxCompletions is how many whole words may stand in for a start.
	maxCompletions = 16
	// maxSearchWords keeps a query within what FTS accepts.
	maxSearchWords = 20
)

// completedQuery is a MATCH for operations with words that start like each of the text's. FTS reads
// every match of a prefix but only the newest of a whole word, so each start is completed where it can be.
func (q Queries) completedQuery(ctx context.Context, text string) (string, error) {
	terms := words(fold(text))
	if len(terms) > maxSearchWords {
		return "", apperr.Invalidf("/q", "Search for at most %d words.", maxSearchWords)
	}
	for i, start := range terms {
		if utf8.RuneCountInString(start) < shortestStart {
			continue
		}
		completions, err := all(ctx, q.main, column[string],
			`SELECT word FROM operation_vocabulary WHERE word > ?1 AND word < ?1 || char(0x10ffff)`+limit(maxCompletions+1), start)
		if err != nil {
			return "", err
		}
		terms[i] = start + "*"
		if len(completions) <= maxCompletions {
			terms[i] = anyOf(append(completions, start))
		}
	}
	return strings.Join(terms, " "), nil
}
