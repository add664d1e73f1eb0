# One environment of erpipe. Every name carries the environment, so several can share an account.

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

locals {
  name       = "erpipe-${var.environment}"
  account_id = data.aws_caller_identity.current.account_id
  partition  = data.aws_partition.current.partition
}

module "snowflake_access" {
  source = "./modules/snowflake_access"

  name          = local.name
  lake_arn      = module.lake.arn
  iam_user_arns = var.snowflake_iam_user_arns
}

module "ion_writer" {
  source   = "./modules/ion_writer"
  for_each = var.ion_writers

  name          = "${local.name}-ion-${each.key}"
  folder        = "${local.landing.prefix}${each.key}/"
  landing_arn   = local.landing.arn
  kms_key_arn   = local.landing.kms_key_arn
  principal_arn = each.value.principal_arn
  external_id   = each.value.external_id
}

module "monitoring" {
  source = "./modules/monitoring"

  name                    = local.name
  environment             = var.environment
  alarm_emails            = var.alarm_emails
  max_message_age_minutes = var.max_message_age_minutes
  pull_minutes            = var.pull_minutes
  sweep_minutes           = var.sweep_minutes
  expects_pulls           = var.schedules_enabled && length(local.pulling_tenants) > 0
  expects_sweeps          = var.schedules_enabled
  table_alarms            = var.table_alarms

  functions = {
    for name, function in module.function : name => {
      function_name          = function.name
      log_group              = function.log_group
      queue_name             = function.queue.name
      dead_letter_queue_name = function.dead_letter_queue.name
    }
  }
}
