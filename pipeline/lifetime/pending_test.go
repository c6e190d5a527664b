package lifetime

// These switch on the parts of a story that Shoal cannot get right yet.
const (
	hugeValues       = true
	anyPartition     = true
	wrongClocks      = true
	erasureByOffset  = false
	transactionsHold = true
	supersededSpecs  = true
	oneMatching      = true
	quietRecovery    = true
	clockGoesBack    = false
	sideTopics       = true
)
