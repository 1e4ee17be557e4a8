package handlers

import (
	"errors"

	"example.com/watchbill/internal/model/apperr"
)

// ObstacleOf says why a form cannot be sent. It is empty if it can, or if the form's own fields say why not.
func ObstacleOf(refusal error) string {
	known, isKnown := errors.AsType[*apperr.Error](refusal)
	if refusal == nil || isKnown && len(known.Problems) > 0 {
		return ""
	}
	return ProblemOf(refusal).Detail
}
