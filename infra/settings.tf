# What the functions read at run time: the lake's config/ and the secrets.

locals {
  secret_prefix = "erpipe/${var.environment}"

  secret_descriptions = {
    snowflake = "JSON with user and private_key (PKCS#8 PEM)"
    ionapi    = "The .ionapi file, unchanged"
  }

  config_dir = coalesce(var.config_dir, "${path.module}/envs/${var.environment}/config")

  config_files = toset([
    for file in fileset(local.config_dir, "**") : file if !can(regex("(^|/)\\.", file))
  ])
}

# Created without a value, so that none enters the state. erpipe spells a tenant in lower case.
resource "aws_secretsmanager_secret" "tenant" {
  for_each = {
    for pair in setproduct(var.tenants, keys(local.secret_descriptions)) :
    join("/", pair) => local.secret_descriptions[pair[1]]
  }

  name                    = "${local.secret_prefix}/${lower(each.key)}"
  description             = each.value
  recovery_window_in_days = var.protect_data ? 30 : 0

  # Release 0.1.0 kept a tenant's capitals, and a new name would destroy the secret with its value.
  lifecycle {
    ignore_changes = [name]
  }
}

check "secret_names" {
  assert {
    condition = alltrue([for secret in aws_secretsmanager_secret.tenant : secret.name == lower(secret.name)])
    error_message = join("\n", concat(
      [for secret in aws_secretsmanager_secret.tenant : "${secret.name} has capitals." if secret.name != lower(secret.name)],
      ["{tenant} stands for the name in lower case. See \"Secrets\" in docs/deploy.md."],
    ))
  }
}

resource "aws_s3_object" "config" {
  for_each = local.config_files

  bucket      = module.lake.name
  key         = "config/${each.key}"
  source      = "${local.config_dir}/${each.key}"
  source_hash = filesha256("${local.config_dir}/${each.key}")

  lifecycle {
    precondition {
      condition     = each.key != "deployment.toml"
      error_message = "The deployment writes deployment.toml itself. Move these settings to defaults.toml."
    }

    precondition {
      condition     = !can(regex("(?i)\\.(ionapi|p8|pem)$", each.key))
      error_message = "${each.key} holds credentials. Put it in Secrets Manager, and take it out of the config folder."
    }
  }
}

resource "aws_s3_object" "deployment" {
  bucket       = module.lake.name
  key          = "config/deployment.toml"
  content_type = "application/toml"

  content = templatefile("${path.module}/deployment.toml.tftpl", {
    secret              = "${local.secret_prefix}/{tenant}/snowflake"
    storage_integration = "ERPIPE_${upper(var.environment)}"
    snowflake           = module.snowflake_access
    functions           = module.function
  })
}
