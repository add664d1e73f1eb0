# What starts each function, and what tells Snowpipe of a file.

locals {
  job_functions = ["convert", "translate", "partition", "snowpipe"]

  from_lake = { service = "s3.amazonaws.com", arn = module.lake.arn }

  from_landing = local.owns_landing ? {
    service = "s3.amazonaws.com"
    arn     = local.landing.arn
    } : {
    service = "events.amazonaws.com"
    arn     = aws_cloudwatch_event_rule.existing_landing[0].arn
  }

  # One pattern for all tenants' rules, since a queue's policy holds only 20 statements.
  rules_arn  = "arn:${local.partition}:events:${var.region}:${local.account_id}:rule/${local.name}"
  from_pulls = { service = "events.amazonaws.com", arn = "${local.rules_arn}-pull-*" }
  from_sweep = { service = "events.amazonaws.com", arn = "${local.rules_arn}-sweep" }

  senders = {
    ionapi    = [local.from_pulls]
    convert   = [local.from_lake, local.from_landing]
    translate = [local.from_lake]
    partition = [local.from_lake]
    snowpipe  = [local.from_lake, local.from_sweep]
  }
}

resource "aws_s3_bucket_notification" "lake" {
  bucket = module.lake.name

  dynamic "queue" {
    for_each = toset(local.job_functions)

    content {
      id            = queue.key
      queue_arn     = module.function[queue.key].queue.arn
      events        = ["s3:ObjectCreated:*"]
      filter_prefix = "jobs/${queue.key}/"
    }
  }

  topic {
    id            = "ready"
    topic_arn     = module.snowflake_access.topic_arn
    events        = ["s3:ObjectCreated:*"]
    filter_prefix = "ready/"
  }
}

resource "aws_s3_bucket_notification" "landing" {
  count = local.owns_landing ? 1 : 0

  bucket = local.landing.name

  queue {
    id        = "convert"
    queue_arn = module.function["convert"].queue.arn
    events    = ["s3:ObjectCreated:*"]
  }

  # A table's first file pins its types and names, so the settings must be there before it.
  depends_on = [aws_s3_object.config, aws_s3_object.deployment]
}

# A bucket has one notification configuration, and writing it would replace the owner's.
# So an existing bucket is heard through EventBridge, which its owner switches on.
resource "aws_cloudwatch_event_rule" "existing_landing" {
  count = local.owns_landing ? 0 : 1

  name        = "${local.name}-landing"
  description = "Files that land in ${local.landing_url}"

  event_pattern = jsonencode({
    source      = ["aws.s3"]
    detail-type = ["Object Created"]
    detail = merge(
      { bucket = { name = [local.landing.name] } },
      { for prefix in compact([local.landing.prefix]) : "object" => { key = [{ prefix = prefix }] } },
    )
  })
}

resource "aws_cloudwatch_event_target" "existing_landing" {
  count = local.owns_landing ? 0 : 1

  rule      = aws_cloudwatch_event_rule.existing_landing[0].name
  target_id = "convert"
  arn       = module.function["convert"].queue.arn

  depends_on = [aws_s3_object.config, aws_s3_object.deployment]
}
