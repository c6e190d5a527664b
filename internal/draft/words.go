package draft

import (
	"regexp"
	"strings"
	"unicode"
)

// words matches a name in snake case that has one of some words, or patterns for a word, or their plurals.
func words(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(^|_)(` + strings.Join(strings.Fields(alternatives), "|") + `)s?[0-9]*(_|$)`)
}

// What the words of a column's name suggest. They only ever choose among the columns whose values fit.
var (
	idWords = words(`id uid uuid guid no nr num number ref reference key code hash token nummer numero
		[a-z]+(er|or|nt|st|ce|on|ct|em|ng|rd|re)(id|no|nr) (kunden|bestell|rechnungs|auftrags)(nr|nummer)`)
	// codeWords name numbers that are labels, positions or settings.
	codeWords = words(`zip zipcode postcode postal plz phone mobile msisdn imsi imei port [sd]p version sku ean upc isbn
		year month day week weekday hour quarter last4 exp status state type kind class category level tier flag is has
		lat lon lng latitude longitude index idx seq sequence sequential rank position offset partition proto protocol
		asn vlan tos ttl width height age row line_number target label cluster`)

	userWords = words(`user userid username customer customerid cust client guest member subscriber visitor player buyer
		shopper patient donor viewer listener rider passenger student cardholder supporter purchaser msisdn distinct_id
		kunde kunden kundennr kundennummer cliente usuario klant`)
	weakUserWords = words(`account acct profile contact person caller calling sender src source_ip orig sa agent
		company author owner payer device anonymous card login from`)
	emailWords = words(`e_?mail`)
	// aboutWords turn a name into something about its subject, as in customer_type.
	aboutWords = words(`type status state segment group tier country city region address description note count since
		repeated is has gender language brand category method rating score level plan source phone
		user_agent session order`)

	timeWords      = words(`at ts on when day time timestamp date datetime created updated start period month datum fecha`)
	eventTimeWords = words(`timestamp ts event created occurred placed order ordered purchase purchased invoice
		transaction booked booking start started`)
	otherTimeWords = words(`updated modified changed delivered delivery estimated shipped shipping fulfilled approved
		birth dob first signup registered expire[sd]? expiry due received upload uploaded server sent processed original
		client end ended te tr refunded cancell?ed checkout since last`)
	updateWords = words(`updated modified changed revision lsn`)

	totalWords = words(`total amount amt revenue sale spend spent paid payment turnover gmv betrag umsatz summe importe
		montant valor grand_total dollar`)
	moneyWords = words(`value subtotal cost charge fare donation usd eur gbp price preis precio prix`)
	priceWords = words(`price unit unitprice preis einzelpreis precio prix each`)
	// sideWords name the sums of money that stand beside the one that was spent.
	sideWords = words(`refund refunded fee tax taxe vat discount shipping freight tip converted balance compare limit
		avg average mean rate percent pct lifetime outstanding due remaining credit margin commission list original`)
	refundWords   = words(`refund refunded`)
	currencyWords = words(`currency ccy curr währung moneda devise`)
	quantityWords = words(`quantity qty units menge anzahl cantidad quantité`)
	usageWords    = words(`[a-z]*bytes? [io]byt octet [kmg]b duration billsec second sec msec ms millis minute min hours
		elapsed watched played dauer`)
	countWords = words(`[a-z]*(packet|pkt) count click view impression night item point call message step distance km
		mile kwh weight volume usage number_of num_of`)

	orderWords = words(`order invoice transaction txn receipt basket cart booking reservation ticket purchase sale bill
		charge payment trip (order|invoice|transaction|receipt|booking)(id|no|nr|number)
		(bestell|rechnung|auftrag|beleg)[a-z]* pedido factura commande`)
	eventWords = words(`event message insert record`)
	itemWords  = words(`sku product item lineitem line stock stockcode article artikel description variant upc ean`)

	statusWords = words(`status state outcome result disposition stage estado statut`)
	voidWords   = words(`fail failed failure cancell?ed cancell?ation cancel void voided declined refunded rejected denied
		expired error abandoned fraud fraudulent no_?show reversed chargeback deleted test unpaid trash unavailable
		draft storniert cancelado annulé`)
	// kindWords name a column that says what sort of record each is.
	kindWords = words(`type kind event action typ art tipo`)
	// repaymentWords name a record that pays money back, where `refunded` names a sale that was undone.
	repaymentWords = words(`refund return credit_?(note|memo) gutschrift retoure erstattung reembolso remboursement`)
	purchaseWords  = words(`purchase purchased buy bought order transaction sale`)
	browsingWords  = words(`view viewed pageview click clicked cart wishlist impression begin started`)
	successWords   = words(`captured paid success successful succeeded settled livemode`)

	// These refine the choices above.
	grandWords     = words(`grand net gross sub cents`)
	flagWords      = words(`is has repeated new num`)
	sumWords       = words(`total`)
	finalWords     = words(`total revenue net`)
	partialWords   = words(`gross sub`)
	lineTotalWords = words(`total line extended`)
	unitWords      = words(`unit unitprice each einzelpreis`)
	lengthWords    = words(`length (talk|watch|play|call|session)_time`)
	billedWords    = words(`[a-z]*bytes? [io]byt octet billsec`)
	positionWords  = words(`sequential position`)
	goodsWords     = words(`fulfillment fulfilment shipping marital reason name title note`)
	outcomeWords   = words(`status outcome result estado statut`)
	historyWords   = words(`previous not`)

	// placeholderWords stand in for a user who is not known.
	placeholderWords = regexp.MustCompile(
		`(?i)^\W*(guest|anonymous|anon|unknown|undefined|blank|none|nil|not.?set|walk.?in|deleted|redacted|n/?a)\W*$`)
)

var (
	wordBoundary = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`)
	notInName    = regexp.MustCompile(`[^\p{L}\p{N}]+`)
	// keyedEntry is the part of a path that names a list's entry, and all after it.
	keyedEntry = regexp.MustCompile(`^.*\[\w+=([^\]]+)\].*$`)
	// reserved names mean something else in an expression or in YAML.
	reserved = strings.Fields("user time in not and or nil null true false let if else matches contains")
)

// snakeCase turns InvoiceNo and "Invoice No." into invoice_no.
func snakeCase(text string) string {
	spaced := wordBoundary.ReplaceAllString(keyedEntry.ReplaceAllString(text, "$1"), "${1}_$2")
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(spaced), "_"), "_")
}

func fieldName(path string) string {
	name := snakeCase(path)
	if name == "" || !unicode.IsLetter([]rune(name)[0]) {
		return "field_" + name
	}
	return name
}
