package lifetime

// These switch on the parts of a story that Shoal cannot get right yet.
const (
	hugeValues       = true
	anyPartition     = true
	wrongClocks      = false
	erasureByOffset  = false
	transactionsHold = false
	supersededSpecs  = false
	oneMatching      = false
	quietRecovery    = false
	clockGoesBack    = false
	sideTopics       = false
)
