package fleet

// IsForReview reports whether Watchbill itself stopped the writes, which it does after a restore. It accepts nil.
func (s *WriteStop) IsForReview() bool { return s != nil && s.By == Watchbill }
