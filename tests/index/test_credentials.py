import pytest

from index.credentials import looks_secret


@pytest.mark.parametrize(
    "line",
    [
        "key = 'AKIA" + "A1" * 8 + "'",
        "gh = 'ghp_" + "a1B2" * 9 + "'",
        "-----BEGIN RSA PRIVATE" + " KEY-----",
        "URL = 'postgres://app:s3cret@db/app'",
        'PASSWORD = "correcthorse"',
        'password: str = "correcthorse"',
        "login(user, password='hunter22')",
        "{'client_secret': 'abcdefgh'}",
        "os.environ['API_KEY'] = 'abcdefgh'",
        "os.getenv('DB_PASSWORD', 'abcdefgh')",
        "token = 'a1b2c3d4e5f6a7b8'",
        "{'Authorization': 'Bearer abc123def456ghi'}",
        "'" + "q7Zx9Kp2mN4v" * 4 + "'",
        "the password is hunter22",
    ],
)
def test_credentials_are_recognised(line):
    assert looks_secret(line)


@pytest.mark.parametrize(
    "line",
    [
        "password = request.form['password']",
        "token = tokens[index + 1]",
        "if token == 'keyword':",
        "sorted(rows, key='created_at')",
        "url = f'postgres://{user}:{password}@db'",
        "def test_a_rather_long_name_for_a_test_of_utf8_text():",
        "This reverts commit 0123456789abcdef0123456789abcdef01234567.",
    ],
)
def test_ordinary_code_is_not(line):
    assert not looks_secret(line)
