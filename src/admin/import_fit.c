/*
 * import_fit.c
 *	  Decides whether a column's type still stands for the remote one.
 *
 * A nested type is judged by its shape, not by its name.  The user may have
 * written it, or the table may have another schema or owner than its types.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "admin/import_fit.h"
#include "admin/import_names.h"
#include "bridge/bridge.h"
#include "client/text.h"

/* A type that IMPORT gives no scalar, such as uuid or a domain, was the user's own choice. */
static bool
scalar_fits(const OdpsType *remote, OdpsLocalType local)
{
	OdpsMapping mapping = {.remote = remote, .type = local.oid, .typmod = local.typmod};
	OdpsLocalType type;

	if (odps_default_type(remote, &type.oid, &type.typmod) && type.oid == local.oid)
		return type.typmod == local.typmod;

	/* A STRING converts to these too, but they tell of a column that was nested. */
	if (type_is_array_domain(local.oid) || type_is_rowtype(local.oid))
		return false;
	for (int kind = 0; kind < ODPS_KIND_COUNT; kind++)
	{
		OdpsType scalar = {.kind = kind, .length = 1, .precision = 1};

		if (odps_default_type(&scalar, &type.oid, &type.typmod) && type.oid == local.oid)
			return false;
	}
	return odps_mapping_traits(&mapping).valid;
}

static bool
has_attribute_for(TupleDesc desc, const char *name, const OdpsType *remote)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (pg_strcasecmp(NameStr(attribute->attname), name) == 0)
			return odps_import_fits(remote,
									(OdpsLocalType){attribute->atttypid, attribute->atttypmod});
	}
	return false;
}

/* For a STRUCT, or an entry of a MAP */
static bool
composite_fits(const OdpsType *remote, Oid type)
{
	static const char *const entry[] = {"key", "value"};
	TupleDesc desc;
	int declared = 0;

	if (!type_is_rowtype(type))
		return false;
	desc = lookup_rowtype_tupdesc_copy(getBaseType(type), -1);
	for (int i = 0; i < desc->natts; i++)
		declared += !TupleDescAttr(desc, i)->attisdropped;
	for (int i = 0; i < remote->nchildren; i++)
	{
		const char *name = remote->kind == ODPS_MAP
							   ? entry[i > 0]
							   : odps_local_name(odps_from_utf8(remote->names[i]));

		if (!has_attribute_for(desc, name, remote->children[i]))
			return false;
	}
	return declared == remote->nchildren;
}

bool
odps_import_fits(const OdpsType *remote, OdpsLocalType local)
{
	OdpsLocalType base = local;
	Oid element;

	if (!odps_type_is_nested(remote))
		return scalar_fits(remote, local);
	base.oid = getBaseTypeAndTypmod(local.oid, &base.typmod);

	/* Bare jsonb may be IMPORT's choice for what was JSON. */
	if (base.oid == JSONBOID)
		return local.oid != JSONBOID;
	if (remote->kind == ODPS_STRUCT)
		return composite_fits(remote, base.oid);
	element = get_element_type(base.oid);
	if (!OidIsValid(element))
		return false;
	return remote->kind == ODPS_MAP
			   ? composite_fits(remote, element)
			   : odps_import_fits(remote->children[0], (OdpsLocalType){element, base.typmod});
}
