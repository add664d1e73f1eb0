# The five functions.

locals {
  # convert and partition spool whole files to /tmp.
  tmp_mb = {
    ionapi    = 2048
    convert   = 10240
    translate = 512
    partition = 10240
    snowpipe  = 512
  }

  concurrency = merge(
    { for name in keys(local.tmp_mb) : name => var.max_concurrency },
    { ionapi = min(var.max_concurrency, var.max_concurrent_pulls) },
  )

  own_variables = {
    snowpipe = { for since in terraform_data.sweep_since : "ERPIPE_SWEEP_SINCE" => since.input }
  }
}

module "function" {
  source   = "./modules/function"
  for_each = local.tmp_mb

  name               = "${local.name}-${each.key}"
  zip                = "${var.zip_dir}/${each.key}/bootstrap.zip"
  architecture       = var.architecture
  memory_mb          = var.memory_mb[each.key]
  tmp_mb             = each.value
  timeout_seconds    = var.timeout_seconds
  max_concurrency    = local.concurrency[each.key]
  log_retention_days = var.log_retention_days
  data_policy        = data.aws_iam_policy_document.data[each.key].json
  senders            = local.senders[each.key]

  environment_variables = merge(lookup(local.own_variables, each.key, {}), {
    ERPIPE_ENVIRONMENT = var.environment
    ERPIPE_LAKE        = "s3://${module.lake.name}"
    ERPIPE_LANDING     = local.landing_url
  })
}
