variable "ami" { type = string }
variable "user_data" { type = string }

resource "aws_instance" "ignores_image" {
  ami           = var.ami
  instance_type = "t3.micro"
  lifecycle { ignore_changes = [ami] }
}

resource "aws_instance" "ignores_all" {
  ami           = var.ami
  instance_type = "t3.micro"
  lifecycle { ignore_changes = all }
}

resource "aws_launch_template" "ignores_user_data" {
  user_data = base64encode(var.user_data)
  lifecycle { ignore_changes = [user_data] }
}
