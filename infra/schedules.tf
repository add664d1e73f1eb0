# The sweep, and a pull for each tenant.

locals {
  # Terraform cannot read TOML. A file that has `ionapi` outside a comment is taken to pull.
  files_that_pull = [
    for path in local.config_files : lower(path)
    if endswith(lower(path), ".toml") ? can(regex("(?im)^[^#\\n]*\\bionapi\\b", file("${local.config_dir}/${path}"))) : false
  ]

  tenant_folders = setsubtract(
    [for path in local.config_files : lower(split("/", path)[0]) if strcontains(path, "/")],
    ["catalog", "dictionary"],
  )

  pulling_tenants = [
    for tenant in local.tenant_folders : tenant
    if contains(local.files_that_pull, "defaults.toml") || contains(local.files_that_pull, "${tenant}/tenant.toml")
  ]

  # A tenant that is not in `tenants` may pull with a secret that was made by hand, and its
  # folder's name may not suit a rule, which takes 64 plain characters.
  pulls = {
    for tenant in setunion([for tenant in var.tenants : lower(tenant)], local.pulling_tenants) :
    "pull-${can(regex("^[a-z0-9_-]{1,32}$", tenant)) ? tenant : md5(tenant)}" => {
      function = "ionapi"
      minutes  = var.pull_minutes
      message  = jsonencode({ action = "pull", tenant = tenant })
    }
  }

  schedules = merge(local.pulls, {
    sweep = { function = "snowpipe", minutes = var.sweep_minutes, message = jsonencode({ action = "sweep" }) }
  })
}

resource "aws_cloudwatch_event_rule" "schedule" {
  for_each = local.schedules

  name                = "${local.name}-${each.key}"
  description         = "Sends ${each.value.function} ${each.value.message}"
  schedule_expression = "rate(${each.value.minutes} minutes)"
  state               = var.schedules_enabled ? "ENABLED" : "DISABLED"
}

# Through the queue, which limits how many run at once and has the same alarms as for a file.
resource "aws_cloudwatch_event_target" "schedule" {
  for_each = local.schedules

  rule      = aws_cloudwatch_event_rule.schedule[each.key].name
  target_id = each.value.function
  arn       = module.function[each.value.function].queue.arn
  input     = each.value.message

  depends_on = [aws_s3_object.config, aws_s3_object.deployment]
}
