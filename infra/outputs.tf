output "landing_bucket" {
  description = "The bucket that the ERP writes to."
  value       = local.landing.name
}

output "landing_url" {
  description = "That bucket with its prefix, for --landing and ERPIPE_LANDING."
  value       = local.landing_url
}

output "lake_bucket" {
  description = "The bucket with config/, state/ and ready/."
  value       = module.lake.name
}

output "functions" {
  description = "Each function's name, role, log group and queues."
  value = {
    for name, function in module.function : name => {
      name                  = function.name
      role                  = function.role
      log_group             = function.log_group
      queue_url             = function.queue.url
      dead_letter_queue_url = function.dead_letter_queue.url
    }
  }
}

output "peak_concurrency" {
  description = "How many invocations the functions may run at once, together."
  value       = sum(values(local.concurrency))
}

output "secrets" {
  description = "The names of the secrets, which are created without a value."
  value       = [for secret in aws_secretsmanager_secret.tenant : secret.name]
}

output "snowflake" {
  description = "The topic that pipes subscribe to, and the role and external id of the storage integration."
  value       = module.snowflake_access
}

output "ion_role_arns" {
  description = "By tenant, the role to enter in ION's connection point."
  value       = { for tenant, writer in module.ion_writer : tenant => writer.role_arn }
}

output "operator_policy_arn" {
  description = "The policy to attach to people who run the erpipe command."
  value       = aws_iam_policy.operator.arn
}

output "alarm_topic_arn" {
  description = "The topic that receives every alarm."
  value       = module.monitoring.topic_arn
}

output "dashboard" {
  description = "The name of the CloudWatch dashboard."
  value       = module.monitoring.dashboard
}
