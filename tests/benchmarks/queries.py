"""Short requests over seven large APIs, each with the operations that answer it. Model-labelled.

The search was improved after seeing its misses on the first five. Those over Asana and DigitalOcean
were held out from that. `{}` stands for any parameter of a path.
"""

QUERIES = {
    "GitHub": """
close a pull request: PATCH /repos/{}/{}/pulls/{}
merge a pull request: PUT /repos/{}/{}/pulls/{}/merge
open a new issue: POST /repos/{}/{}/issues
comment on an issue: POST /repos/{}/{}/issues/{}/comments
list my repositories: GET /user/repos
delete a repository: DELETE /repos/{}/{}
star a repo: PUT /user/starred/{}/{}
show the latest release: GET /repos/{}/{}/releases/latest
list branches: GET /repos/{}/{}/branches
rerun a workflow: POST /repos/{}/{}/actions/runs/{}/rerun
add a label to an issue: POST /repos/{}/{}/issues/{}/labels
who am I: GET /user
fork a repository: POST /repos/{}/{}/forks
search code: GET /search/code
files changed in a pull request: GET /repos/{}/{}/pulls/{}/files
remove a collaborator: DELETE /repos/{}/{}/collaborators/{}
read a file in a repo: GET /repos/{}/{}/contents/{}
request a review: POST /repos/{}/{}/pulls/{}/requested_reviewers
list open issues: GET /repos/{}/{}/issues, GET /issues
make a gist: POST /gists
""",
    "Gitea": """
create a repository: POST /user/repos
merge pull request: POST /repos/{}/{}/pulls/{}/merge
close an issue: PATCH /repos/{}/{}/issues/{}
list releases: GET /repos/{}/{}/releases
delete a branch: DELETE /repos/{}/{}/branches/{}
add a team member: PUT /teams/{}/members/{}
follow a user: PUT /user/following/{}
new milestone: POST /repos/{}/{}/milestones
show my notifications: GET /notifications
edit a wiki page: PATCH /repos/{}/{}/wiki/page/{}
""",
    "NetBox": """
list devices: GET /dcim/devices/
add an IP address: POST /ipam/ip-addresses/
delete a site: DELETE /dcim/sites/{}/
rename a rack: PATCH /dcim/racks/{}/, PUT /dcim/racks/{}/
available IPs in a prefix: GET /ipam/prefixes/{}/available-ips/
show one virtual machine: GET /virtualization/virtual-machines/{}/
create a VLAN: POST /ipam/vlans/
trace a cable from an interface: GET /dcim/interfaces/{}/trace/
all tenants: GET /tenancy/tenants/
change a circuit: PATCH /circuits/circuits/{}/, PUT /circuits/circuits/{}/
""",
    "Jira": """
create an issue: POST /rest/api/3/issue
assign an issue: PUT /rest/api/3/issue/{}/assignee
comment on an issue: POST /rest/api/3/issue/{}/comment
transition an issue to done: POST /rest/api/3/issue/{}/transitions
search issues with JQL: GET /rest/api/3/search, POST /rest/api/3/search
log work: POST /rest/api/3/issue/{}/worklog
list projects: GET /rest/api/3/project, GET /rest/api/3/project/search
remove a watcher: DELETE /rest/api/3/issue/{}/watchers
attach a file: POST /rest/api/3/issue/{}/attachments
delete a dashboard: DELETE /rest/api/3/dashboard/{}
""",
    "Stripe": """
refund a charge: POST /v1/refunds, POST /v1/charges/{}/refund, POST /v1/charges/{}/refunds
create a customer: POST /v1/customers
cancel a subscription: DELETE /v1/subscriptions/{}, DELETE /v1/customers/{}/subscriptions/{}
list invoices: GET /v1/invoices
show the balance: GET /v1/balance
capture a payment intent: POST /v1/payment_intents/{}/capture
change a product: POST /v1/products/{}
delete a coupon: DELETE /v1/coupons/{}
send an invoice: POST /v1/invoices/{}/send
new checkout session: POST /v1/checkout/sessions
""",
    "Asana": """
create a task: POST /tasks
delete a project: DELETE /projects/{}
add a subtask: POST /tasks/{}/subtasks
list the tasks in a section: GET /sections/{}/tasks, GET /tasks
tag a task: POST /tasks/{}/addTag
copy a project: POST /projects/{}/duplicate
edit a goal: PUT /goals/{}
show my workspaces: GET /workspaces
add a member to a team: POST /teams/{}/addUser
remove followers from a task: POST /tasks/{}/removeFollowers
upload an attachment: POST /attachments
comment on a task: POST /tasks/{}/stories
new webhook: POST /webhooks
search tasks: GET /workspaces/{}/tasks/search
rename a section: PUT /sections/{}
""",
    "DigitalOcean": """
create a droplet: POST /v2/droplets
list my domains: GET /v2/domains
add a DNS record: POST /v2/domains/{}/records
delete a volume: DELETE /v2/volumes/{}, DELETE /v2/volumes
show the account balance: GET /v2/customers/my/balance
add an ssh key: POST /v2/account/keys
resize a database: PUT /v2/databases/{}/resize
get the kubeconfig: GET /v2/kubernetes/clusters/{}/kubeconfig
add rules to a firewall: POST /v2/firewalls/{}/rules
list invoices: GET /v2/customers/my/invoices
remove a load balancer: DELETE /v2/load_balancers/{}
cancel a deployment: POST /v2/apps/{}/deployments/{}/cancel
which regions are there: GET /v2/regions
snapshot a volume: POST /v2/volumes/{}/snapshots
edit a project: PUT /v2/projects/{}, PATCH /v2/projects/{}
""",
}


def of(name):
    lines = (line.split(": ") for line in QUERIES[name].strip().splitlines())
    return [(query, answers.split(", ")) for query, answers in lines]
