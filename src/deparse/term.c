/*
 * term.c
 *	  Decides which columns and values behave remotely as they do locally.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "compat.h"
#include "deparse/decimal.h"
#include "deparse/literal.h"
#include "deparse/term.h"

typedef struct KindRule
{
	Oid type;	/* a value of this type can be sent as this kind */
	bool equal; /* equality carries over */
	bool order; /* order carries over */
} KindRule;

/*
 * For floats the service's equality has a tolerance, and its place for NaN
 * is not known.  Timestamps that differ in nanoseconds are equal here.
 */
static const KindRule kind_rules[ODPS_KIND_COUNT] = {
	[ODPS_BOOLEAN] = {BOOLOID, true, false},
	[ODPS_TINYINT] = {InvalidOid, true, true},
	[ODPS_SMALLINT] = {INT2OID, true, true},
	[ODPS_INT] = {INT4OID, true, true},
	[ODPS_BIGINT] = {INT8OID, true, true},
	[ODPS_DOUBLE] = {FLOAT8OID, false, false},
	[ODPS_DECIMAL] = {NUMERICOID, true, true},
	[ODPS_STRING] = {TEXTOID, true, true},
	[ODPS_VARCHAR] = {InvalidOid, true, true},
	[ODPS_CHAR] = {InvalidOid, true, true},
	[ODPS_BINARY] = {InvalidOid, true, false},
	[ODPS_DATE] = {DATEOID, true, true},
	[ODPS_DATETIME] = {InvalidOid, true, true},
	[ODPS_TIMESTAMP] = {InvalidOid, false, true},
	[ODPS_TIMESTAMP_NTZ] = {InvalidOid, false, true},
};

OdpsTerm *
odps_term_like(const OdpsTerm *model, OdpsSql *sql)
{
	OdpsTerm *term;

	if (sql == NULL)
		return NULL;
	term = palloc(sizeof(OdpsTerm));
	*term = *model;
	term->sql = sql;
	return term;
}

OdpsTerm *
odps_term(OdpsSql *sql, OdpsKind kind)
{
	return odps_term_like(&(OdpsTerm){.type.kind = kind}, sql);
}

OdpsTerm *
odps_term_map(const OdpsTerm *term, OdpsSql *(*map)(OdpsSql *, void *), void *arg)
{
	OdpsTerm mapped = *term;
	OdpsSql **pieces[] = {&mapped.sql, &mapped.count, &mapped.varying_scale};

	for (size_t i = 0; i < lengthof(pieces); i++)
	{
		if (*pieces[i] == NULL)
			continue;
		*pieces[i] = map(*pieces[i], arg);
		if (*pieces[i] == NULL)
			return NULL;
	}
	return odps_term_like(&mapped, mapped.sql);
}

/* SQL_ASCII text need not be valid UTF-8, which a statement must be. */
static bool
can_send_text(void)
{
	return GetDatabaseEncoding() != PG_SQL_ASCII;
}

OdpsTerm *
odps_term_stored(OdpsSql *sql, const OdpsType *remote, Oid type, int32 typmod)
{
	OdpsTerm term = {.type = *remote};

	type = getBaseTypeAndTypmod(type, &typmod);
	if (remote->kind == ODPS_DECIMAL)
		odps_decimal_describe_stored(&term, typmod);
	if (odps_type_is_text(remote))
		term.opaque = !can_send_text() || (remote->kind == ODPS_CHAR) != (type == BPCHAROID);
	return odps_term_like(&term, sql);
}

OdpsTerm *
odps_term_column(const OdpsTable *table, AttrNumber attnum, OdpsSql *alias)
{
	OdpsMapping mapping;
	OdpsMappingTraits traits;
	OdpsSql *sql;

	if (attnum <= 0 || table->columns[attnum - 1].type == NULL)
		return NULL;
	mapping = odps_table_mapping(table, attnum);
	traits = odps_mapping_traits(&mapping);

	/* With bytes replaced, the local value is not the remote one. */
	if (!traits.valid || (mapping.replace_invalid && !traits.lossless))
		return NULL;
	sql = odps_sql("$1.$2", alias, odps_sql_identifier(table->columns[attnum - 1].name));
	if (!traits.plain)
		return odps_term_like(&(OdpsTerm){.type = *mapping.remote, .opaque = true}, sql);
	return odps_term_stored(sql, mapping.remote, mapping.type, mapping.typmod);
}

OdpsKind
odps_kind_of_type(Oid type)
{
	type = getBaseType(type);
	if (type == VARCHAROID)
		type = TEXTOID;
	for (int kind = 0; kind < ODPS_KIND_COUNT; kind++)
	{
		if (kind_rules[kind].type == type)
			return kind;
	}
	return ODPS_UNKNOWN;
}

/* Its text may name a type that a project's own settings do not have. */
static OdpsTerm *
value_term(OdpsSql *sql, OdpsKind kind, bool may_be_null)
{
	if (kind == ODPS_SMALLINT || kind == ODPS_DATE || (kind == ODPS_INT && may_be_null))
		sql = odps_sql_with_settings(sql);
	return odps_term(sql, kind);
}

OdpsTerm *
odps_term_value(Expr *value)
{
	OdpsKind kind = odps_kind_of_type(exprType((Node *) value));
	NullableDatum datum;

	if (kind == ODPS_UNKNOWN || (kind == ODPS_STRING && !can_send_text()))
		return NULL;

	/* A value of these kinds that is not known yet might have no literal. */
	if (!IsA(value, Const))
		return kind == ODPS_DOUBLE || kind == ODPS_DECIMAL || kind == ODPS_DATE
				   ? NULL
				   : value_term(odps_sql_value(value, kind), kind, true);
	datum = (NullableDatum){((Const *) value)->constvalue, ((Const *) value)->constisnull};
	if (kind == ODPS_DECIMAL)
		return odps_decimal_constant(datum);
	return value_term(odps_sql_text(odps_literal(kind, datum)), kind, datum.isnull);
}

OdpsTerm *
odps_term_cast(OdpsTerm *term, OdpsKind kind)
{
	if (term == NULL || term->type.kind == kind)
		return term;
	return odps_term(odps_sql_with_settings(odps_sql("CAST($1 AS $2)", term->sql,
													 odps_sql_text(odps_kinds[kind].name))),
					 kind);
}

OdpsTerm *
odps_term_unpadded(OdpsTerm *term)
{
	term = odps_term_cast(term, ODPS_STRING);
	return term ? odps_term(odps_sql("RTRIM($1)", term->sql), ODPS_STRING) : NULL;
}

bool
odps_term_can_group(const OdpsTerm *term, Oid collation)
{
	if (term->opaque || !kind_rules[term->type.kind].equal)
		return false;
	return !odps_type_is_text(&term->type) ||
		   (OidIsValid(collation) && get_collation_isdeterministic(collation));
}

bool
odps_term_can_order(const OdpsTerm *term, Oid collation)
{
	if (term->opaque || !kind_rules[term->type.kind].order)
		return false;
	return !odps_type_is_text(&term->type) ||
		   (GetDatabaseEncoding() == PG_UTF8 && OidIsValid(collation) &&
			odps_collation_is_c(collation));
}
