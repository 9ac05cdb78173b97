# plan.json is `terraform show -json` for this code, by the AWS provider 6.46.0 against moto:
# applied with one AMI and user data, then planned with others. Attributes that play no part are cut.

variable "ami" { type = string }
variable "steady_ami" { type = string }
variable "user_data" { type = string }

resource "aws_instance" "replaced" {
  ami           = var.ami
  instance_type = "t3.micro"
}

resource "aws_instance" "replaced_safely" {
  ami           = var.ami
  instance_type = "t3.micro"
  lifecycle { create_before_destroy = true }
}

resource "aws_instance" "updated" {
  ami           = var.steady_ami
  instance_type = "t3.micro"
  user_data     = var.user_data
}

resource "aws_instance" "ignores_the_same_image" {
  ami           = var.steady_ami
  instance_type = "t3.micro"
  lifecycle { ignore_changes = [ami] }
}

data "aws_ami" "new" {
  owners = ["amazon"]
  filter {
    name   = "image-id"
    values = [var.ami]
  }
}

module "host" {
  source    = "./host"
  ami       = data.aws_ami.new.id
  user_data = var.user_data
}

resource "aws_launch_template" "web" {
  image_id      = var.ami
  instance_type = "t3.micro"
}

resource "aws_autoscaling_group" "web" {
  for_each = {
    no_refresh = { refresh = [], name = "a", version = aws_launch_template.web.latest_version }
    refreshed  = { refresh = [1], name = "b", version = aws_launch_template.web.latest_version }
    latest     = { refresh = [1], name = "c", version = "$Latest" }
    renamed    = { refresh = [], name = "d-${var.ami}", version = aws_launch_template.web.latest_version }
  }
  name               = each.value.name
  availability_zones = ["us-east-1a"]
  min_size           = 0
  max_size           = 0
  launch_template {
    id      = aws_launch_template.web.id
    version = each.value.version
  }
  dynamic "instance_refresh" {
    for_each = each.value.refresh
    content { strategy = "Rolling" }
  }
}
