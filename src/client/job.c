/*
 * job.c
 *		Decides how a SQL job is submitted, awaited and stopped.
 *
 * Closing the connection does not stop a job, and it is billed while it runs.
 * So the job that we are waiting for is kept outside the query's memory, where
 * the abort that follows a cancel, an error or termination can find it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "client/censor.h"
#include "client/failure.h"
#include "client/job.h"
#include "client/quote.h"
#include "client/scratch.h"
#include "client/submission.h"
#include "client/text.h"

/* The service holds a status request until the job ends, or for about five seconds. */
#define LONG_POLL_MS 10000

/* Between the starts of two polls, in case it does not: a tenth of the time so far. */
#define MIN_POLL_INTERVAL_MS 10
#define MAX_POLL_INTERVAL_MS 1000

#define MAXQA_COOKIE_HEADER "x-odps-mcqa-query-cookie"

static const char stop_body[] =
	ODPS_XML_DECLARATION "<Instance><Status>Terminated</Status></Instance>";

/* Everything that it points to is in "context". */
typedef struct Job
{
	MemoryContext context;
	OdpsClient *client;
	const char *project;
	const char *instance_id; /* NULL until the submit is answered */
	OdpsRequest *submit;
	const char *maxqa_connection; /* NULL for an ordinary job */
	const char *maxqa_cookie;
	bool needs_stop; /* it is ours, and may be running */
	bool may_write;	 /* it is not safe to run twice, and its outcome is still unknown */
} Job;

static Job *current_job;

static OdpsRequest *
job_request(const Job *job, const char *method, const char *action)
{
	const char *path = odps_path("projects", job->project, "instances", job->instance_id, NULL);
	OdpsRequest *request = odps_request_create(
		job->client, method, job->maxqa_connection ? psprintf("/mcqa%s", path) : path, action);

	odps_request_param(request, "curr_project", job->project);
	odps_request_header(request, ODPS_MAXQA_CONNECTION_HEADER, job->maxqa_connection);
	odps_request_header(request, MAXQA_COOKIE_HEADER, job->maxqa_cookie);
	return request;
}

static void
keep_cookie(Job *job, const OdpsRequest *request)
{
	const char *cookie = odps_reply_header(request, MAXQA_COOKIE_HEADER);

	if (cookie && (!job->maxqa_cookie || strcmp(cookie, job->maxqa_cookie) != 0))
		job->maxqa_cookie = MemoryContextStrdup(job->context, cookie);
}

static void
read_instance_id(Job *job)
{
	const char *location = odps_reply_header(job->submit, "Location");
	const char *slash = location ? strrchr(location, '/') : NULL;

	if (slash && slash[1])
		job->instance_id = MemoryContextStrdup(job->context, slash + 1);
	keep_cookie(job, job->submit);
}

static void
stop_job(void *arg)
{
	Job *job = arg;
	OdpsRequest *request;

	if (!job->instance_id)
	{
		if (!odps_request_finish(job->submit, ODPS_WAIT_JOB))
		{
			job->needs_stop = job->submit->in_doubt;
			return;
		}
		read_instance_id(job);
		if (!job->instance_id)
			return;
	}

	request = job_request(job, "PUT", "stop a MaxCompute job");
	odps_request_body(request, "application/xml", stop_body, strlen(stop_body));
	odps_request_start(request);
	if (odps_request_finish(request, ODPS_WAIT_JOB) ||
		odps_request_failed_with(request, "InvalidStateSetting"))
		job->needs_stop = false;
}

static void
end_job(void)
{
	Job *job = current_job;

	if (!job)
		return;
	current_job = NULL;
	job->client->stats = NULL;
	if (job->needs_stop)
		odps_best_effort(stop_job, job);
	if (job->needs_stop)
		ereport(WARNING, errcode(ERRCODE_FDW_ERROR),
				job->instance_id
					? errmsg("could not stop MaxCompute job %s", job->instance_id)
					: errmsg("could not stop a MaxCompute job whose submission was not answered"),
				errhint("It may still be running in project %s. Stop it in the MaxCompute console.",
						job->project));
	else if (job->may_write && job->instance_id)
		ereport(WARNING, errcode(ERRCODE_TRANSACTION_RESOLUTION_UNKNOWN),
				errmsg("MaxCompute job %s may have taken effect", job->instance_id),
				errdetail("A job can still succeed after it has been asked to stop."),
				errhint("Look at the jobs of project %s before you run it again.", job->project));
	MemoryContextDelete(job->context);
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PARALLEL_ABORT)
		end_job();
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		end_job();
}

/* Also makes the job's memory context current. */
static Job *
begin_job(const OdpsClient *client, const char *project)
{
	static bool registered;
	MemoryContext context;
	Job *job;

	if (!project)
		project = client->project;
	if (!project)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("server \"%s\" has no project in which to run SQL", client->server_name),
				errhint("Add the option project with ALTER SERVER."));
	if (!registered)
	{
		RegisterXactCallback(on_transaction_event, NULL);
		RegisterSubXactCallback(on_subtransaction_event, NULL);
		registered = true;
	}
	end_job();

	context = odps_scratch_begin();
	job = palloc0(sizeof(Job));
	job->context = context;
	job->client = odps_client_copy(client);
	job->client->stats = client->stats;
	job->project = pstrdup(project);
	MemoryContextSetParent(context, TopMemoryContext);
	current_job = job;
	return job;
}

/* Returns the Instance element if the job ended at once, or else NULL. */
static const OdpsXml *
submit(Job *job, const OdpsJobSpec *spec)
{
	OdpsRequest *request = job_request(job, "POST", "submit a MaxCompute job");

	job->submit = request;
	odps_submission_body(request, spec);

	/* How long the service remembers a Guid is undocumented, so a write does not rely on it. */
	request->retry = spec->writes ? ODPS_RETRY_UNDELIVERED : ODPS_RETRY_IDEMPOTENT;
	odps_request_start(request);
	job->needs_stop = true;
	job->may_write = spec->writes;
	if (!odps_request_finish(request, ODPS_WAIT_JOB) && spec->writes)
	{
		job->needs_stop = false;
		job->may_write = request->in_doubt;
	}
	odps_request_check(request);

	read_instance_id(job);
	if (request->status == 200 && request->reply.len > 0)
		return odps_reply_xml(request, "Instance");
	if (!job->instance_id)
		odps_reply_malformed(request, "instance id");
	return NULL;
}

/* The Instance element that a flag such as "taskstatus" gives. */
static const OdpsXml *
ask(Job *job, const char *flag, int delay_ms)
{
	OdpsRequest *request =
		job_request(job, "GET", psprintf("follow MaxCompute job %s", job->instance_id));

	odps_request_param(request, flag, "");
	request->hold_ms = strcmp(flag, "instancestatus") == 0 ? LONG_POLL_MS : 0;
	odps_request_start_after(request, delay_ms);
	odps_request_finish(request, ODPS_WAIT_JOB);
	keep_cookie(job, request);
	return odps_reply_xml(request, "Instance");
}

static bool
has_status(const OdpsXml *element, const char *expected)
{
	const char *status = odps_xml_text(element, "Status");

	return status && pg_strcasecmp(status, expected) == 0;
}

static bool
has_ended(const OdpsXml *task)
{
	return has_status(task, "Success") || has_status(task, "Failed") ||
		   has_status(task, "Cancelled");
}

static const OdpsXml *
first_task(const OdpsXml *instance)
{
	return odps_xml_child(odps_xml_child(instance, "Tasks"), "Task");
}

static const OdpsXml *
await_end(Job *job)
{
	int64 start_ms = odps_now_ms();
	int64 delay_ms = 0;

	for (;;)
	{
		MemoryContext scratch = odps_scratch_begin();
		int64 polled_ms = odps_now_ms() + delay_ms;
		const OdpsXml *instance = ask(job, "instancestatus", (int) delay_ms);
		int64 interval_ms = (polled_ms - start_ms) / 10;

		if (has_status(instance, "Terminated"))
		{
			MemoryContextSwitchTo(job->context);
			return instance;
		}
		if (!odps_xml_child(instance, "Status"))
			ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
					errmsg("MaxCompute reported no status for job %s", job->instance_id));
		interval_ms = Min(Max(interval_ms, MIN_POLL_INTERVAL_MS), MAX_POLL_INTERVAL_MS);
		delay_ms = Max(polled_ms + interval_ms - odps_now_ms(), 0);
		odps_scratch_end(scratch);
	}
}

/*
 * "Terminated" says nothing of success, and can come a moment before the tasks
 * are final.  The result would tell too, but drags a query's rows along.
 */
static const OdpsXml *
with_final_tasks(Job *job, const OdpsXml *instance)
{
	OdpsBackoff backoff = {0};
	int delay_ms;

	if (!job->instance_id)
		return instance;
	if (!odps_xml_child(first_task(instance), "Status"))
		instance = ask(job, "taskstatus", 0);
	while (has_status(first_task(instance), "Running") &&
		   (delay_ms = odps_backoff_next(&backoff, job->client)) >= 0)
		instance = ask(job, "taskstatus", delay_ms);
	return instance;
}

/* What a task printed, which for one that failed is the error. */
static char *
task_result(Job *job, const OdpsXml *task)
{
	const OdpsXml *result = odps_xml_child(task, "Result");
	const char *transform;
	char *printed;

	if (!result && job->instance_id)
	{
		const char *name = odps_xml_text(task, "Name");

		for (task = first_task(ask(job, "result", 0)); task && !result; task = odps_xml_next(task))
		{
			const char *candidate = odps_xml_text(task, "Name");

			if (!name || !candidate || strcmp(name, candidate) == 0)
				result = odps_xml_child(task, "Result");
		}
	}
	if (!result)
		return "";

	printed = odps_xml_text(result, NULL);
	transform = odps_xml_attribute(result, "Transform");
	if (transform && pg_strcasecmp(transform, "Base64") == 0)
	{
		printed = TextDatumGetCString(DirectFunctionCall2(
			binary_decode, CStringGetTextDatum(printed), CStringGetTextDatum("base64")));
		printed[pg_encoding_verifymbstr(PG_UTF8, printed, (int) strlen(printed))] = '\0';
		printed = odps_from_utf8(printed);
	}
	return printed;
}

/* It is plain text, or an Error element like that of a refused request. */
static const char *
task_error(Job *job, const OdpsXml *task)
{
	const char *printed = task_result(job, task);
	const char *utf8 = odps_to_utf8(printed);
	const char *message = odps_xml_text(odps_xml_parse(utf8, strlen(utf8)), "Message");

	return message ? message : printed;
}

static void
check_task(Job *job, const OdpsXml *task)
{
	const char *message;

	if (has_status(task, "Success"))
		return;
	if (!has_ended(task))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("MaxCompute reported no outcome for job %s",
					   job->instance_id ? job->instance_id : "without id"));
	message = odps_censor(task_error(job, task), odps_credentials(job->client));
	if (message[0] == '\0')
		message = psprintf("its status is %s", odps_xml_text(task, "Status"));
	ereport(ERROR, errcode(odps_message_sqlstate(message, ERRCODE_FDW_ERROR)),
			has_status(task, "Cancelled") ? errmsg("MaxCompute job was cancelled: %s", message)
										  : errmsg("MaxCompute job failed: %s", message),
			job->instance_id
				? errdetail("Instance %s in project %s.", job->instance_id, job->project)
				: 0);
}

/* "instance" is the answer to the submit, if that already told of the job's end. */
static OdpsJob *
finish_job(Job *job, const OdpsXml *instance, Oid relid, MemoryContext caller)
{
	OdpsJob *outcome;

	odps_progress_phase(ODPS_PHASE_JOB, relid, job->instance_id);
	if (!instance)
		instance = await_end(job);
	job->needs_stop = false;

	instance = with_final_tasks(job, instance);
	if (has_ended(first_task(instance)))
		job->may_write = false;
	check_task(job, first_task(instance));
	for (const OdpsXml *task = odps_xml_next(first_task(instance)); task;
		 task = odps_xml_next(task))
		check_task(job, task);

	MemoryContextSwitchTo(caller);
	outcome = palloc(sizeof(OdpsJob));
	outcome->project = pstrdup(job->project);
	outcome->instance_id = job->instance_id ? pstrdup(job->instance_id) : NULL;
	end_job();
	odps_progress_clear();
	return outcome;
}

/* Replaces the error being handled, which would invite the user to run the statement again. */
pg_noreturn static void
report_unknown_outcome(Job *job)
{
	ErrorData *error = CopyErrorData();

	FlushErrorState();
	job->may_write = false;
	ereport(ERROR, errcode(ERRCODE_TRANSACTION_RESOLUTION_UNKNOWN),
			errmsg("it is unknown whether MaxCompute ran the statement"),
			errdetail("The cause: %s.%s%s", error->message, error->detail ? " " : "",
					  error->detail ? error->detail : ""),
			errhint("Look at the jobs of project %s before you run it again.", job->project));
}

OdpsJob *
odps_job_run(const OdpsClient *client, const OdpsJobSpec *spec)
{
	MemoryContext caller = CurrentMemoryContext;
	Job *job = begin_job(client, spec->project);
	OdpsJob *volatile outcome = NULL;

	if (client->maxqa_quota)
		job->maxqa_connection = odps_maxqa_connection(job->client, job->project);
	PG_TRY();
	{
		outcome = finish_job(job, submit(job, spec), spec->relid, caller);
	}
	PG_CATCH();
	{
		/* A cancel stays one, and end_job warns of the doubt. */
		if (!current_job || !current_job->may_write || geterrcode() == ERRCODE_QUERY_CANCELED)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		report_unknown_outcome(current_job);
	}
	PG_END_TRY();
	return outcome;
}

OdpsJob *
odps_job_attach(const OdpsClient *client, const char *project, const char *instance_id, Oid relid)
{
	MemoryContext caller = CurrentMemoryContext;
	Job *job = begin_job(client, project);

	job->instance_id = pstrdup(instance_id);
	return finish_job(job, NULL, relid, caller);
}
